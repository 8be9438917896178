"""The peers' side of each benchmark. Each prints its CPU seconds, without imports and loading."""

import sys
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image


def pixels_of(files: list[Path]) -> NDArray[np.float32]:
    images = [Image.open(file).convert("RGB").resize((224, 224)) for file in files]
    pixels = np.stack([np.asarray(image) for image in images]).astype(np.float32) / 255
    mean, std = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
    return np.ascontiguousarray(((pixels - mean) / std).transpose(0, 3, 1, 2))


def pytorch_dinov2(folders: list[Path]) -> float:
    """Decodes and embeds every image with DINOv2-small in fp32."""
    import torch
    from transformers import AutoModel

    torch.set_num_threads(1)
    model = AutoModel.from_pretrained("facebook/dinov2-small")
    files = sorted(file for folder in folders for file in folder.rglob("*.jpg"))
    start = time.process_time()
    with torch.inference_mode():
        for first in range(0, len(files), 8):
            model(torch.from_numpy(pixels_of(files[first:][:8])))
    return time.process_time() - start


def pytorch_siglip(folders: list[Path]) -> float:
    """Decodes and embeds 300 of the images with SigLIP's image tower in fp32."""
    import torch
    from transformers import AutoImageProcessor, SiglipVisionModel

    torch.set_num_threads(1)
    name = "google/siglip-base-patch16-224"
    model = SiglipVisionModel.from_pretrained(name)
    processor = AutoImageProcessor.from_pretrained(name)
    files = sorted(file for folder in folders for file in folder.rglob("*.jpg"))[:300]
    start = time.process_time()
    with torch.inference_mode():
        for first in range(0, len(files), 8):
            images = [Image.open(file).convert("RGB") for file in files[first:][:8]]
            model(**processor(images, return_tensors="pt"))
    return time.process_time() - start


def onnx_runtime_dinov2(folders: list[Path]) -> float:
    """The same, exported into the first folder and quantised as ONNX Runtime advises."""
    import torch
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.quantization.shape_inference import quant_pre_process
    from transformers import AutoModel

    files = sorted(file for folder in folders[1:] for file in folder.rglob("*.jpg"))
    exported, folded, quantised = (folders[0] / f"{n}.onnx" for n in ("fp32", "folded", "int8"))
    model = AutoModel.from_pretrained("facebook/dinov2-small").eval()
    example = (torch.from_numpy(pixels_of(files[:1])),)
    torch.onnx.export(model, example, exported, external_data=False, verbose=False)
    quant_pre_process(exported, folded, skip_symbolic_shape=True)
    quantize_dynamic(folded, quantised, op_types_to_quantize=["MatMul"], per_channel=True)
    return onnx_runtime([quantised, *folders[1:]])


def onnx_runtime(paths: list[Path]) -> float:
    """Decodes every image of the folders, and runs the model that comes first on it."""
    import onnxruntime

    files = sorted(file for folder in paths[1:] for file in folder.rglob("*.jpg"))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(paths[0], options)
    start = time.process_time()
    for file in files:
        session.run(None, {session.get_inputs()[0].name: pixels_of([file])})
    return time.process_time() - start


def cleanvision(folders: list[Path]) -> float:
    """Its default `find_issues`, in one process so that all of its time is counted."""
    from cleanvision import Imagelab

    start = time.process_time()
    Imagelab(data_path=str(folders[0])).find_issues(n_jobs=1)
    return time.process_time() - start


def fairlearn(files: list[Path]) -> float:
    """Reads the table and gives three rates for each group, without intervals."""
    import pandas as pd
    from fairlearn.metrics import MetricFrame, false_negative_rate, false_positive_rate
    from sklearn.metrics import zero_one_loss

    start = time.process_time()
    table = pd.read_csv(files[0])
    rates = {"error": zero_one_loss, "fpr": false_positive_rate, "fnr": false_negative_rate}
    groups = table[["light", "camera"]]
    MetricFrame(
        metrics=rates, y_true=table.label, y_pred=table.prediction, sensitive_features=groups
    )
    return time.process_time() - start


def pycocotools(files: list[Path]) -> float:
    """Reads both files and evaluates once."""
    import json

    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    start = time.process_time()
    truth, found = COCO(files[0]), json.loads(files[1].read_text())
    ids = sorted(truth.getCatIds())
    found = [{**each, "category_id": ids[each["category_id"]]} for each in found]
    evaluation = COCOeval(truth, truth.loadRes(found), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    return time.process_time() - start


def scikit_learn(files: list[Path]) -> float:
    """The main fits of `compare`, as many and as large as in its report, on its embeddings."""
    import json

    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    checks, stored = json.loads(files[0].read_text())["checks"], np.load(files[1])
    features, classes, sources = stored["features"], stored["classes"], stored["sources"]
    game, matrix = (checks[name]["values"] for name in ("name-that-dataset", "cross-dataset"))
    random, datasets = np.random.default_rng(0), range(sources.max() + 1)

    def fit(sizes: dict[int, int], labels: np.ndarray, times: int, cost: float = 1.0) -> None:
        for _ in range(times):
            drawn = [random.permutation(np.flatnonzero(sources == d))[:n] for d, n in sizes.items()]
            train, test = np.concatenate(drawn), random.choice(len(labels), len(labels) * 3 // 10)
            model = make_pipeline(StandardScaler(), LogisticRegression(C=cost))
            model.fit(features[train], labels[train]).decision_function(features[test])

    start, repeats, sizes = time.process_time(), game["repeats"], np.bincount(sources)
    each = dict.fromkeys(datasets, game["train_per_dataset"])
    fit(each, sources, repeats)
    fit(each, random.permutation(sources), 3)
    for own in datasets:
        fit({own: matrix["train_sizes"][own]}, classes, repeats)
        fit({d: matrix["train_sizes"][d] for d in datasets if d != own}, classes, repeats)
        fit({own: min(600, sizes[own] * 7 // 10)}, classes, 5)  # negative-set
        for point in checks["dataset-value"]["values"]["curves"][own][own]:
            fit({own: point["n"]}, classes, 6)
        fit({own: min(600, sizes[own] * 3 // 4)}, classes, 4)  # shift
        for other in range(own):
            matched = min(400, sizes[own], sizes[other]) * 3 // 4
            fit({own: matched, other: matched}, sources, 4, cost=0.01)
    return time.process_time() - start


if __name__ == "__main__":
    peers = (pytorch_dinov2, onnx_runtime_dinov2, cleanvision, fairlearn, pycocotools, scikit_learn)
    peer = {each.__name__: each for each in (*peers, onnx_runtime, pytorch_siglip)}[sys.argv[1]]
    print(peer([Path(argument) for argument in sys.argv[2:]]))
