"""The slower tests run the program that `cargo test --workspace` has built."""

import json
import os
import subprocess
from pathlib import Path

import jsonschema
import pytest
from PIL import Image

ROOT = Path(__file__).parent.parent
BUILD = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug"
# Ray reads these when it is imported. The second keeps it on loopback.
os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
# PyTorch's threads spin while they wait, which is very slow on busy cores.
os.environ["OMP_NUM_THREADS"] = "1"
SCHEMA = json.loads((ROOT / "docs/report.schema.json").read_text())


def in_three_classes(pixels, folder):
    """Saves each image under its number, in the class folders 0, 1 and 2 by turns."""
    for number, image in enumerate(pixels):
        (folder / str(number % 3)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"{number % 3}/{number}.png")
    return folder


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("SECONDPOLL_TEST_DATA", ROOT.parent / "shared/data"))
    if not folder.is_dir():
        pytest.skip("needs the real photos: set SECONDPOLL_TEST_DATA")
    return folder.resolve()


@pytest.fixture(scope="session")
def oracles(data):
    return data.parent / "oracles"


@pytest.fixture(scope="session")
def hub(tmp_path_factory):
    """An empty model cache, so that the download itself is tested."""
    return tmp_path_factory.mktemp("hub")


@pytest.fixture(scope="session")
def secondpoll(tmp_path_factory, hub):
    """Runs a command and returns its report, which must fit the published schema."""
    cache = tmp_path_factory.mktemp("cache")

    def run(*arguments, status=0):
        environment = {**os.environ, "SECONDPOLL_CACHE": str(cache), "HF_HUB_CACHE": str(hub)}
        command = [BUILD / "secondpoll", *map(str, arguments), "--json", "-"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        report = json.loads(done.stdout)
        jsonschema.validate(report, SCHEMA)
        return report

    return run


@pytest.fixture(scope="session")
def shapes(secondpoll, tmp_path_factory):
    """The demo's images."""
    folder = tmp_path_factory.mktemp("shapes")
    secondpoll("demo", "--save", folder)
    return folder


@pytest.fixture(scope="session")
def example():
    """Runs one of the crates' examples and returns what it prints."""
    return lambda name, *arguments: subprocess.check_output([BUILD / "examples" / name, *arguments])


@pytest.fixture(scope="session")
def embed(hub):
    """Returns the vectors that `dinov2`, `siglip` or `text` gives some images or phrases."""

    def run(*arguments):
        environment = {**os.environ, "HF_HUB_CACHE": str(hub)}
        lines = subprocess.check_output([BUILD / "examples/embed", *arguments], env=environment)
        return [json.loads(line) for line in lines.splitlines()]

    return run
