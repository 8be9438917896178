"""Parquet, WebDataset and zip, as their own libraries write them."""

import io
import json
import shutil
import subprocess
import tarfile
import zipfile

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import BUILD
from PIL import Image


def findings(report):
    return sorted(f["id"] for check in report["checks"].values() for f in check["findings"])


@pytest.fixture(scope="module")
def webcam(data):
    folder = data / "office-caltech/webcam"
    return folder, sorted(folder.glob("*/*.jpg"))


def test_folders_parquet_and_webdataset_give_the_same_checks(secondpoll, webcam, tmp_path):
    folder, files = webcam
    names = sorted({file.parent.name for file in files})
    features = datasets.Features(image=datasets.Image(), label=datasets.ClassLabel(names=names))
    for form in ("parquet", "tar"):
        (tmp_path / form).mkdir()
    for number, part in enumerate([files[::2], files[1::2]]):
        paths = [str(file.relative_to(folder)) for file in part]
        cells = [{"bytes": (folder / path).read_bytes(), "path": path} for path in paths]
        columns = {"image": cells, "label": [file.parent.name for file in part]}
        shard = datasets.Dataset.from_dict(columns, features=features)
        shard.to_parquet(tmp_path / f"parquet/{number}.parquet", batch_size=40)
        with tarfile.open(tmp_path / f"tar/{number}.tar", "w") as shard:
            for file, path in zip(part, paths, strict=True):
                shard.add(file, path)
                record = json.dumps({"label": file.parent.name}).encode()
                member = tarfile.TarInfo(path.replace(".jpg", ".json"))
                member.size = len(record)
                shard.addfile(member, io.BytesIO(record))
    expected = secondpoll("audit", folder)
    for form in ("parquet", "tar"):
        report = secondpoll("audit", tmp_path / form, "--cache", tmp_path / f"{form}-cache")
        assert findings(report) == findings(expected) != []
        assert report["checks"] == expected["checks"]


@pytest.mark.parametrize("compression", ["none", "snappy", "zstd", "gzip", "lz4"])
def test_cells_of_bytes_paths_and_lists_are_all_read(secondpoll, webcam, tmp_path, compression):
    files = webcam[1][::25]
    held = [{"bytes": file.read_bytes(), "path": None} for file in files]
    named = [{"bytes": None, "path": str(file)} for file in files]
    forms = {
        "bytes": [file.read_bytes() for file in files],
        "mixed": held[:5] + named[5:] + [None],
        "paths": [str(file) for file in files],
        "lists": [held[:3], [], held[3:]],
    }
    for name, cells in forms.items():
        table = pa.table(
            {"image": cells, "label": ["a", "b"] * (len(cells) // 2) + ["a"] * (len(cells) % 2)}
        )
        pq.write_table(
            table, tmp_path / f"{name}.parquet", compression=compression, row_group_size=7
        )
        report = secondpoll("audit", tmp_path / f"{name}.parquet", "--only", "duplicates")
        dataset = report["datasets"][0]
        assert (dataset["images"], len(dataset["skipped"])) == (
            len(files),
            name in ("mixed", "lists"),
        )
        assert findings(report) == [] and sum(report["scan"].values()) == len(files)


def refusal(*arguments):
    done = subprocess.run([BUILD / "secondpoll", *arguments], capture_output=True, text=True)
    assert done.returncode == 2
    return done.stderr


def test_empty_and_damaged_shards_and_bombs_are_refused(tmp_path):
    pq.write_table(pa.table({"image": pa.array([], pa.binary())}), tmp_path / "empty.parquet")
    assert "holds no row" in refusal("audit", tmp_path / "empty.parquet")
    (tmp_path / "cut.parquet").write_bytes((tmp_path / "empty.parquet").read_bytes()[:-9])
    assert "no readable Parquet" in refusal("audit", tmp_path / "cut.parquet")
    with (
        zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bomb,
        bomb.open("labels.txt", "w") as member,
    ):
        for _ in range(1100):
            member.write(bytes(1 << 20))
    assert "200 times" in refusal("audit", tmp_path / "bomb.zip")


@pytest.mark.parametrize("name", ["coco128", "dashcam", "office-caltech/dslr"])
def test_a_zip_gives_its_folders_checks(secondpoll, data, tmp_path, name):
    folder = data / name
    packed = shutil.make_archive(tmp_path / "packed", "zip", folder)
    report, expected = secondpoll("audit", packed), secondpoll("audit", folder)
    assert report["datasets"][0]["classes"] == expected["datasets"][0]["classes"]
    assert report["checks"] == expected["checks"]


def test_boxes_and_predictions_are_read_from_parquet(secondpoll, data, tmp_path):
    objects = {
        "bbox": datasets.List(datasets.List(datasets.Value("float32"))),
        "category": datasets.List(datasets.ClassLabel(names=["cat", "dog"])),
    }
    rows = [
        {
            "image": Image.new("RGB", (40, 30), (n, 0, 0)),
            "objects": {"bbox": [[1, 2, 20, 20]] * 2, "category": [1, n % 2]},
        }
        for n in range(4)
    ]
    features = datasets.Features(image=datasets.Image(), objects=objects)
    datasets.Dataset.from_list(rows, features).to_parquet(tmp_path / "test-00000-of-00001.parquet")
    dataset = secondpoll("audit", tmp_path)["datasets"][0]
    assert (dataset["classes"], dataset["splits"]) == ({"cat": 2, "dog": 6}, {"test": 4})

    table = data / "predictions/waterbirds-resnet.csv"
    datasets.Dataset.from_csv(str(table), cache_dir=tmp_path / "hf").to_parquet(
        tmp_path / "birds.parquet"
    )
    ours, theirs = (
        secondpoll("trust", each)["checks"]["score"] for each in (tmp_path / "birds.parquet", table)
    )
    assert ours == theirs


def noise(count, *shape):
    return np.random.default_rng(count).integers(0, 256, (count, *shape), np.uint8)


def read(secondpoll, source):
    return secondpoll("audit", source, "--only", "files")["datasets"][0]


@pytest.mark.parametrize("form", ["parquet", "arrow"])
def test_a_declared_class_is_one_name_whatever_it_holds(secondpoll, tmp_path, form):
    names = ["tench, Tinca tinca", "cat; or | dog"]
    features = datasets.Features(
        image=datasets.Image(), mask=datasets.Image(), labels=datasets.ClassLabel(names=names)
    )
    images = [Image.fromarray(pixels) for pixels in noise(4, 16, 16, 3)]
    shard = datasets.Dataset.from_dict(
        {"image": images, "mask": images, "labels": [0, 1, 0, 1]}, features
    )
    (shard.to_parquet if form == "parquet" else shard.save_to_disk)(str(tmp_path / f"a.{form}"))
    assert read(secondpoll, tmp_path / f"a.{form}")["classes"] == dict.fromkeys(names, 2)


@pytest.mark.parametrize(
    ("names", "save", "as_images", "as_labels"),
    [
        ("{}_images {}_labels", np.savez_compressed, lambda x: x, lambda y: y[:, None]),
        ("x_{} y_{}", np.savez, lambda x: x[..., 0], lambda y: y.astype(np.uint8)),
        ("X{} Y{}", np.savez, lambda x: x.transpose(0, 3, 1, 2) / 255, lambda y: np.eye(3)[y]),
        (
            "{}X {}Y",
            np.savez_compressed,
            lambda x: (x / 127.5 - 1).astype(">f4"),
            lambda y: y.astype(str),
        ),
        (
            "{}_set_x {}_set_y",
            np.savez,
            lambda x: x[..., :1].astype(np.int16),
            lambda y: np.asfortranarray(np.eye(3, dtype=bool)[y]),
        ),
    ],
)
def test_arrays_give_their_pixels_labels_and_splits(
    secondpoll, tmp_path, names, save, as_images, as_labels
):
    pixels, labels, arrays = noise(9, 20, 24, 3), np.arange(9) % 3, {}
    for split, rows in [("train", slice(0, 6)), ("test", slice(6, 9))]:
        of_images, of_labels = names.format(split, split).split()
        arrays |= {of_images: as_images(pixels[rows]), of_labels: as_labels(labels[rows])}
    save(tmp_path / "set.npz", **arrays, class_names=["a, b", "c", "d"])
    dataset = read(secondpoll, tmp_path / "set.npz")
    assert (dataset["splits"], dataset["classes"]) == (
        {"train": 6, "test": 3},
        {"a, b": 3, "c": 3, "d": 3},
    )
    assert dataset["inventory"] == {"images": 2, "annotations": 3, "unexplained": 0}
    secondpoll("fix", "split", tmp_path / "set.npz", "--keep-test", "--out", tmp_path / "new")
    written = sorted(np.asarray(Image.open(path)).tobytes() for path in tmp_path.rglob("*.png"))
    is_grey = as_images(pixels).size < pixels.size
    assert written == sorted(image.tobytes() for image in (pixels[..., 0] if is_grey else pixels))


def test_arrays_that_are_not_read_are_unexplained(secondpoll, tmp_path):
    known = {"images": noise(4, 8, 8), "labels": [0, 1, 0, 1], "site": list("aabb")}
    np.savez(tmp_path / "a.npz", **known, masks=noise(4, 8, 8), notes=np.array([{}]), mean=0.5)
    assert read(secondpoll, tmp_path / "a.npz")["inventory"] == {
        "images": 1,
        "annotations": 2,
        "unexplained": 3,
    }
    np.savez(tmp_path / "b.npz", noise(4, 8, 8), [0.5, 1, 2, 3])
    dataset = read(secondpoll, tmp_path / "b.npz")
    assert (dataset["classes"], dataset["inventory"]["unexplained"]) == ({}, 1)


def test_a_folder_of_arrays_has_the_splits_of_their_names(secondpoll, tmp_path):
    for split, count in [("train", 6), ("val", 4)]:
        np.savez(tmp_path / split, images=noise(count, 8, 8), labels=np.arange(count) % 2)
    assert read(secondpoll, tmp_path)["splits"] == {"train": 6, "val": 4}


def test_volumes_and_shapes_that_are_only_claimed_are_refused(tmp_path):
    np.savez(tmp_path / "volumes.npz", train_images=noise(2, 8, 8, 8))
    with (
        zipfile.ZipFile(tmp_path / "claim.npz", "w") as archive,
        archive.open("x.npy", "w") as file,
    ):
        header = {"descr": "|u1", "fortran_order": False, "shape": (10**9, 28, 28)}
        np.lib.format.write_array_header_1_0(file, header)
    for name, cause in [("volumes", "[2, 8, 8, 8]"), ("claim", "fewer values")]:
        command = [BUILD / "secondpoll", "audit", tmp_path / f"{name}.npz"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 2 and cause in " ".join(done.stderr.split())
