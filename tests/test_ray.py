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
    # On such small nodes Ray would end each idle worker, and start another for the next task.
    patience = {"idle_worker_killing_time_threshold_ms": 600_000}
    head = {**node, "include_dashboard": False, "_system_config": patience}
    cluster = Cluster(initialize_head=True, head_node_args=head)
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


def test_a_failure_comes_back_as_it_is_and_starts_no_other_shard(
    cluster, shapes, tmp_path, monkeypatch
):
    monkeypatch.setattr(ray, "cancel", lambda _: pytest.fail("cancelling can abort the process"))

    def failing(images):
        (tmp_path / f"began-{uuid.uuid4()}").touch()
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        secondpoll.ray.scan(shapes / "street", shards=200, cache=tmp_path / "c", features=failing)
    # This takes every CPU in turn, after any shard that was left in the queue.
    secondpoll.ray.scan(shapes / "street", shards=4, cache=tmp_path / "c")
    assert len(list(tmp_path.glob("began-*"))) < 100


def write_with_copies(folder, originals, is_sharded):
    """Each image lies in any split, and some are tied to others in each way that `audit` knows."""
    random = np.random.default_rng(0)

    def smooth(width):
        return Image.fromarray(random.integers(0, 256, (8, width // 8), np.uint8)).resize(
            (width, 64)
        )

    images = [smooth(64) for _ in range(originals)]
    images += [image.resize((56, 56), box=(2, 1, 62, 63)) for image in images[:60]] + images[:20]
    images += [Image.new("L", (64, 64), level) for level in (0, 0, 9)]
    named = {random.bytes(6).hex(): image for image in images}
    for number in range(10):
        image = smooth(64)
        named[f"{number:x}shot_jpg.rf.a"] = image
        named[f"{number:x}shot_jpg.rf.b"] = Image.blend(image, smooth(64), 0.3)
    pan = smooth(256)
    named |= {f"frame{number}": pan.crop((number, 0, number + 64, 64)) for number in range(40)}
    for name, image in named.items():
        split = random.choice(["train-0", "train-1", "train-2", "test-0"])
        (folder / split).mkdir(exist_ok=True)
        image.save(folder / split / f"{name}.jpg")
    for part in list(folder.iterdir()):
        if is_sharded:
            with tarfile.open(f"{part}.tar", "w") as shard:
                for file in sorted(part.iterdir()):
                    shard.add(file, file.name)
        else:
            shutil.copytree(part, folder / part.name[:-2] / "things", dirs_exist_ok=True)
        shutil.rmtree(part)


@pytest.fixture(scope="module", params=[(400, False), (2500, True)], ids=["folders", "shards"])
def audited(request, tmp_path_factory):
    """A dataset, and what one process finds in it. The larger one's index has many cells."""
    folder, cache = tmp_path_factory.mktemp("copies"), tmp_path_factory.mktemp("cache")
    write_with_copies(folder, *request.param)
    report = sp.audit(folder, cache=cache, only="duplicates,leakage").to_dict()
    checks = report["checks"]
    groups, leaks = checks["duplicates"]["values"]["groups"], checks["leakage"]["values"]
    assert len(groups) >= 65 and leaks["recordings"]
    return folder, {
        "images": report["datasets"][0]["images"],
        "held_out": leaks["held_out"],
        "skipped": [],
        "groups": sorted(map(sorted, groups)),
        "leaked": sorted(leaks["leaked"]),
    }


@pytest.mark.parametrize("parts", [1, 3, 5])
def test_any_number_of_parts_finds_what_one_process_does(cluster, audited, parts):
    folder, expected = audited
    assert secondpoll.ray.copies(folder, parts=parts) == expected


def test_a_part_may_be_larger_than_rays_blocks(cluster, audited, monkeypatch):
    monkeypatch.setattr(ray.data.DataContext.get_current(), "target_max_block_size", 1000)
    folder, expected = audited
    assert secondpoll.ray.copies(folder, parts=2) == expected


def test_workers_that_are_killed_in_the_search_change_nothing(
    cluster, audited, tmp_path, monkeypatch
):
    (folder, expected), take_step = audited, pickle.dumps(_parts.take_step)

    def dying(table, step, *arguments):
        if step in ("search", "compare") and not (tmp_path / step).exists():
            (tmp_path / step).touch()
            os.kill(os.getpid(), signal.SIGKILL)
        yield from pickle.loads(take_step)(table, step, *arguments)

    monkeypatch.setattr(_parts, "take_step", dying)
    assert secondpoll.ray.copies(folder, parts=4) == expected
    assert len(list(tmp_path.iterdir())) == 2


def test_only_copies_finds_the_same_sets_and_no_neighbouring_frames(cluster, audited):
    folder, expected = audited
    found = secondpoll.ray.copies(folder, parts=3, only_copies=True)

    def named(paths):
        """A subset cannot show that a name is in no other shard, so each comes with its shard."""
        return sorted(path.split(".tar/")[-1] for path in paths)

    assert sorted(map(named, found["groups"])) == expected["groups"]
    assert (found["images"], found["held_out"]) == (expected["images"], expected["held_out"])
    otherwise_leaked = set(expected["leaked"]) ^ set(named(found["leaked"]))
    assert len(found["leaked"]) > 10 and all("frame" in path for path in otherwise_leaked)
