"""A real Ray cluster of two nodes on loopback."""

import os
import pickle
import shutil
import signal
import tarfile
import uuid

import numpy as np
import pytest
import ray
import secondpoll as sp
import secondpoll.ray
from PIL import Image
from ray.cluster_utils import Cluster
from secondpoll import _parts


@pytest.fixture(scope="module")
def cluster():
    node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 100 << 20}
    cluster = Cluster(initialize_head=True, head_node_args={**node, "include_dashboard": False})
    cluster.add_node(**node)
    assert cluster.address.startswith("127.0.0.1:")
    ray.init(address=cluster.address, _node_ip_address="127.0.0.1")
    assert len(ray.nodes()) == 2
    yield
    ray.shutdown()
    cluster.shutdown()


def test_one_process_four_shards_and_ray_give_the_same_checks(cluster, shapes, tmp_path):
    folder = shapes / "street"
    expected = sp.audit(folder, cache=tmp_path / "one").to_dict()
    for shard in range(4):
        sp.scan(folder, shard=f"{shard}/4", cache=tmp_path / "four")
    reports = secondpoll.ray.scan(folder, shards=4, cache=tmp_path / "ray")
    assert (
        sum(each["datasets"][0]["images"] for each in reports) == expected["datasets"][0]["images"]
    )
    for cache in ("four", "ray"):
        report = sp.audit(folder, cache=tmp_path / cache).to_dict()
        assert (report["scan"]["decoded"], report["checks"]) == (0, expected["checks"])


def test_a_worker_that_is_killed_midway_changes_nothing(cluster, shapes, tmp_path):
    folder, driver, calls, mark = shapes / "street", os.getpid(), [], tmp_path / "killed"

    def corners(images):
        calls.append(len(images))
        if os.getpid() != driver and sum(calls) > 40 and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return images[:, 0, ::4, ::4]

    options = {"features": corners, "image_size": 32, "batch_size": 4}
    secondpoll.ray.scan(folder, shards=4, cache=tmp_path / "ray", **options)
    report, expected = (
        sp.audit(folder, cache=tmp_path / c, **options).to_dict() for c in ("ray", "one")
    )
    assert mark.exists()
    assert (report["scan"]["decoded"], report["checks"]) == (0, expected["checks"])


def test_paths_are_meant_from_the_callers_folder(cluster, shapes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "photos").symlink_to(shapes / "street")
    (tmp_path / "map.txt").write_text("disc = round")
    (report,) = secondpoll.ray.scan("town=photos", shards=1, cache="cache", map="map.txt")
    assert report["datasets"][0]["name"] == "town" and "round" in report["datasets"][0]["classes"]


def test_a_failure_comes_back_as_it_is_and_ends_the_other_shards(cluster, shapes, tmp_path):
    def failing(images):
        (tmp_path / f"began-{uuid.uuid4()}").touch()
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        secondpoll.ray.scan(shapes / "street", shards=200, cache=tmp_path / "c", features=failing)
    # This takes every CPU in turn, after any shard that was left in the queue.
    secondpoll.ray.scan(shapes / "street", shards=4, cache=tmp_path / "c")
    assert len(list(tmp_path.glob("began-*"))) < 100


@pytest.fixture(scope="module", params=["folders", "shards"])
def with_copies(request, tmp_path_factory):
    """Of 600 images, 60 have a cropped copy and 20 of those an exact one, each in any split."""
    folder, random = tmp_path_factory.mktemp("copies"), np.random.default_rng(0)
    grids = random.integers(0, 256, (600, 8, 8), np.uint8)
    images = [Image.fromarray(grid).resize((64, 64)) for grid in grids]
    images += [image.resize((56, 56), box=(2, 1, 62, 63)) for image in images[:60]] + images[:20]
    for image in images:
        split = random.choice(["train-0", "train-1", "train-2", "test-0"])
        (folder / split).mkdir(exist_ok=True)
        image.save(folder / split / f"{random.bytes(6).hex()}.jpg")
    for part in list(folder.iterdir()):
        if request.param == "shards":
            with tarfile.open(f"{part}.tar", "w") as shard:
                for file in part.iterdir():
                    shard.add(file, file.name)
        else:
            shutil.copytree(part, folder / part.name[:-2] / "things", dirs_exist_ok=True)
        shutil.rmtree(part)
    return folder


@pytest.mark.parametrize("is_killed", [False, True])
def test_parts_find_the_copies_and_leaks_of_one_process(
    cluster, with_copies, tmp_path, monkeypatch, is_killed
):
    search, mark = pickle.dumps(_parts.search_parts), tmp_path / "killed"

    def dying(*arguments):
        if not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return pickle.loads(search)(*arguments)

    if is_killed:
        monkeypatch.setattr(_parts, "search_parts", dying)
    monkeypatch.setattr(ray, "cancel", lambda _: pytest.fail("it cancelled a finished task"))
    found = secondpoll.ray.copies(with_copies, parts=4)
    checks = sp.audit(with_copies, cache=tmp_path, only="duplicates,leakage").to_dict()["checks"]
    groups, leaks = checks["duplicates"]["values"]["groups"], checks["leakage"]["values"]
    assert len(groups) >= 55 and mark.exists() == is_killed
    # A part cannot know whether a name is in another shard too, so it always gives the shard.
    named = [sorted(path.split(".tar/")[-1] for path in own) for own in found["groups"]]
    assert sorted(named) == sorted(map(sorted, groups))
    leaked = sorted(path.split(".tar/")[-1] for path in found["leaked"])
    assert (found["images"], leaked) == (680, sorted(leaks["leaked"]))
