"""What wide.py runs: every command, on the files that wide_inputs.py writes."""

from dataclasses import dataclass, field, replace
from pathlib import Path

# These are the sizes of the small inputs.
PHOTOS = 250
MASKS = 100
ROWS = 20_000
BOXED_IMAGES = 300
GROUPS = 150
MODELS = 100


@dataclass
class Case:
    """A call with Python's keywords. Its paths are relative to the folder of inputs."""

    command: str
    work: str
    inputs: list[str] = field(default_factory=list)
    options: dict[str, str | bool] = field(default_factory=dict)
    after: "Case | None" = None
    """An untimed call that leaves the cache or the files that this one reads."""


def cases(root: Path, scale: int) -> list[Case]:
    def case(command: str, work: str, *inputs: str, **options: str | bool) -> Case:
        return Case(command, work, list(inputs), {"cache": "cache", **options})

    def table(work: str, name: str, **options: str | bool) -> Case:
        options = {"by": "light,site", "cluster": "recording", **options}
        return case("trust", work, f"{name}.csv", **options)

    def detector(work: str, **options: str | bool) -> Case:
        return case(
            "trust", work, "results.json", data="truth.json", metadata="cameras.csv", **options
        )

    sources = [f"sources/{source.name}" for source in sorted((root / "sources").iterdir())]
    label = min((root / sources[0]).iterdir()).name
    scan = case("scan", "photos", "photos")
    signoff = case("signoff", "photos and predictions", "signoff.toml", out="out")
    verify = case("signoff", "`--verify`", "signoff.toml", out="out", verify=True)
    return [
        case("demo", "1 seed, or 10", seeds=str(scale)),
        case("inspect", "photos", "photos"),
        case("inspect", "boxes", "truth.json"),
        case("compare", "photos, by source", *sources, features="classic"),
        case("audit", "photos", "photos"),
        case("audit", "masks", "scenes"),
        table("classes", "classes"),
        table("classes, `--versus`", "classes", versus="old"),
        table("classes, `--field`", "classes", field="field.csv", adjust="light"),
        table("scores", "scores"),
        table("scores, a target for many groups", "scores", by="camera", require="auc>=0.8"),
        table("probabilities", "probabilities"),
        table("multi-label", "labels"),
        table("regression", "ages"),
        table("regression, a target for many groups", "ages", by="camera", require="mae<=5"),
        table("counting", "counts"),
        case("trust", "photos", "answers.csv", by="source"),
        detector("boxes", by="light"),
        detector("boxes, in many groups", by="camera"),
        detector("boxes, `--versus`", versus="old.json"),
        detector(
            "boxes, `--max-drop` for many groups", by="camera", versus="old.json", max_drop="5%"
        ),
        case("trust", "masks", "predicted", data="scenes"),
        case("plan", "a size, from scores", test="scores.csv", require="auc>=0.9"),
        case("plan", "a size, from boxes", test="results.json", data="truth.json", min_map="20%"),
        case("plan", "a sample of the field", from_="field.csv", count="400", out="out.csv"),
        case("replicate", "models", "models.csv", original="original", new="new"),
        case(
            "examine",
            "photos",
            "model.onnx",
            "photos",
            classes="classes.txt",
            mean="0,0,0",
            std="1,1,1",
            budget=str(300 * scale),
        ),
        case("fix split", "photos", "photos", out="out"),
        case("fix balance", "photos", "photos.csv", by="source", out="out"),
        case(
            "fix negatives",
            "photos",
            sources[0],
            class_=label,
            pool=sources[1],
            features="classic",
            out="out",
        ),
        case("fix augment", "photos", "photos", out="out"),
        case("fix review", "photos", "photos.csv", decisions="decisions.csv", out="out"),
        case("train", "photos, by source", *sources, features="classic", out="out"),
        case("datasheet", "photos", "photos", out="out"),
        Case("init", "photos and predictions", ["project"], {"force": True}),
        signoff,
        replace(verify, after=signoff),
        scan,
        replace(case("cache", "a scan of the photos"), after=scan),
        Case("explain", "no input", ["leakage"]),
        Case("schema", "no input"),
        Case("completions", "no input", ["bash"]),
    ]
