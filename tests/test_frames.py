"""Video against the frames that ffmpeg gives, and the bands of a TIFF."""

import csv
import json
import os
import shutil
import subprocess
import time

import numpy as np
import pytest
import tifffile
from conftest import BUILD
from PIL import Image


def ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments)], check=True)


def record(path, *options, source="testsrc2", seconds=6):
    path.parent.mkdir(parents=True, exist_ok=True)
    ffmpeg("-f", "lavfi", "-i", f"{source}=size=96x64:rate=10", "-t", seconds, *options, path)
    return path


def frames(secondpoll, source, count, folder, *options):
    """What `plan` writes for each image, by its name."""
    outputs = ["--out", folder / "plan.csv", "--frames", folder / "frames", "--force"]
    secondpoll("plan", "--from", source, "--count", count, *outputs, *options)
    rows = csv.DictReader((folder / "plan.csv").read_text().splitlines())
    return {row["file"].split("/")[-1]: np.asarray(Image.open(row["plan_frame"])) for row in rows}


@pytest.mark.parametrize("name", ["a.mp4", "it's: a.mkv", "a.avi", "a.mts"])
def test_frames_are_ffmpegs_own(secondpoll, tmp_path, name):
    video = record(tmp_path / "videos" / name, seconds=40)
    ffmpeg("-i", video, "-pix_fmt", "rgb24", "-fps_mode", "passthrough", tmp_path / "%d.png")
    # Two frames lie far enough apart for a seek.
    for count in (80, 2):
        drawn = frames(secondpoll, video, count, tmp_path, "--fps", 2)
        assert len(drawn) == count
        for frame, pixels in drawn.items():
            number = round(10 * float(frame.split("#t=")[1])) + 1
            assert np.array_equal(pixels, Image.open(tmp_path / f"{number}.png")), frame


CONTAINERS = "ts m2t 3gp 3g2 f4v vob asf mxf dv nut y4m ivf rm h264 hevc mjpeg"


@pytest.mark.parametrize("name", CONTAINERS.split())
def test_other_containers_give_ffmpegs_frames(secondpoll, tmp_path, name):
    size = "720x576" if name == "dv" else "176x144"
    options = [
        "-s",
        size,
        "-vf",
        "fps=25",
        "-pix_fmt",
        "yuvj420p" if name == "mjpeg" else "yuv420p",
    ]
    video = record(tmp_path / f"videos/a.{name}", *options, seconds=3)
    ffmpeg("-i", video, "-pix_fmt", "rgb24", "-fps_mode", "passthrough", tmp_path / "%d.png")
    drawn = frames(secondpoll, video.parent, 3, tmp_path)
    for second in range(3):
        assert np.array_equal(
            drawn[f"a.{name}#t={second}"], Image.open(tmp_path / f"{25 * second + 1}.png")
        )


def test_typescript_is_no_video(secondpoll, tmp_path):
    record(tmp_path / "a/1.ts")
    for name in ("a/index.ts", "b/module.mts"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("Greeter.prototype.name = 'G';\n" * 50)
    (dataset,) = secondpoll("audit", tmp_path, "--only", "files")["datasets"]
    assert (dataset["images"], dataset["skipped"]) == (6, [])


def test_videos_are_recordings_cached_and_written_as_a_manifest(secondpoll, tmp_path):
    root = tmp_path / "videos"
    for name, source in [("a/1", "testsrc2"), ("a/2", "testsrc"), ("b/3", "mandelbrot")]:
        record(root / f"{name}.mp4", source=source)
    (root / "b/broken.mp4").write_bytes((root / "a/1.mp4").read_bytes()[:3000])
    (root / "b/list.mp4").write_text("ffconcat version 1.0\nfile 3.mp4\n")
    first, second = (secondpoll("audit", root, "--fps", 5) for _ in range(2))
    (dataset,) = first["datasets"]
    assert (dataset["format"], dataset["classes"]) == ("video", {"a": 60, "b": 30})
    assert [file["path"] for file in dataset["skipped"]] == ["b/broken.mp4", "b/list.mp4"]
    assert "3 recordings" in json.dumps(first["notes"]) and second["scan"]["decoded"] == 0
    secondpoll("fix", "split", root, "--fps", 5, "--shares", "60,40", "--out", tmp_path / "new")
    assert f"{root}/a/1.mp4#t=" in (tmp_path / "new/manifest.csv").read_text()
    again = secondpoll("audit", tmp_path / "new/manifest.csv", "--only", "leakage")
    assert again["datasets"][0]["skipped"] == [] and again["scan"]["decoded"] == 0


def scenery(seed, width, height=96):
    blotches = np.random.default_rng(seed).integers(0, 256, (height // 8, width // 8, 3), np.uint8)
    return np.asarray(Image.fromarray(blotches).resize((width, height), Image.Resampling.BICUBIC))


def pan(seed, seconds=8, step=5):
    """At 20 frames a second, as are all of these. At the usual step, no two seconds are copies."""
    wall = scenery(seed, 136 + 20 * seconds * step)
    return [wall[:, step * n : step * n + 128] for n in range(20 * seconds)]


def street(seed):
    """One view, which is empty but for two figures that cross it in the middle four seconds."""
    chance, images = np.random.default_rng(seed), [scenery(0, 128).copy() for _ in range(160)]
    for shade in (0, 255):
        start, end = chance.uniform(0, [80, 120], (2, 2))
        for image, (y, x) in zip(
            images[40:120], np.linspace(start, end, 80, dtype=int), strict=True
        ):
            image[y : y + 14, x : x + 6] = shade
    return images


def belt(colour):
    """One view, through which a parcel always takes the same way."""
    images = [scenery(0, 128).copy() for _ in range(100)]
    for x, image in enumerate(images):
        image[40:56, x : x + 16] = colour
    return images


def film(path, images, *options):
    path.parent.mkdir(parents=True, exist_ok=True)
    raw = path.with_suffix(".rgb")
    raw.write_bytes(np.stack(images).tobytes())
    source = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "128x96", "-r", 20, "-i", raw]
    ffmpeg(*source, *options, "-pix_fmt", "yuv420p", path)
    raw.unlink()
    return path


def leakage(secondpoll, root, *options):
    return secondpoll("audit", root, "--only", "leakage", *options)["checks"]["leakage"]


def names(check):
    return [path.split("/")[-1] for path in check["values"]["leaked"]]


@pytest.mark.parametrize("footage", [pan, street])
def test_a_clip_leaks_however_it_was_cut_and_encoded(secondpoll, tmp_path, footage):
    source, test = footage(1), tmp_path / "test/a"
    film(tmp_path / "train/a/source.mp4", source)
    film(tmp_path / "train/a/other.mp4", footage(2))
    film(test / "new.mp4", footage(3))
    film(test / "short.mp4", source[68:78])
    film(test / "small.webm", source[47:107], "-vf", "scale=64:64")
    film(test / "slower-rate.avi", source[50:110], "-vf", "fps=7", "-q:v", 5)
    film(test / "fast.mkv", source[33:153:3])
    film(test / "slow.mts", source[52:72], "-vf", "setpts=3*PTS")
    film(test / "mirrored.mp4", source[49:89], "-vf", "hflip,eq=brightness=0.05")
    found = leakage(secondpoll, tmp_path)
    assert found["status"] == "fail" and not any("new" in name for name in names(found))
    assert len(names(found)) == found["values"]["held_out"] - 8


def test_many_clips_of_one_moment_all_leak(secondpoll, tmp_path):
    film(tmp_path / "train/a/source.mp4", pan(1), "-vf", "scale=64:48")
    for quality in range(14, 26):
        film(tmp_path / f"test/a/{quality}.mp4", pan(1)[50:68], "-crf", quality)
    assert leakage(secondpoll, tmp_path)["values"]["share"] == 1


def test_only_the_shared_part_of_a_compilation_leaks(secondpoll, tmp_path):
    film(tmp_path / "train/a/source.mp4", pan(1))
    film(tmp_path / "test/a/mixed.mp4", pan(2)[:50] + pan(1)[63:103] + pan(3)[:50])
    assert names(leakage(secondpoll, tmp_path)) == ["mixed.mp4#t=3", "mixed.mp4#t=4"]


def test_titles_black_frames_and_a_fixed_view_are_no_leak(secondpoll, tmp_path):
    black, card = [np.zeros((96, 128, 3), np.uint8)] * 30, scenery(9, 128)
    fade = [(card * (n / 20)).astype(np.uint8) for n in range(20)]
    for seed, name in enumerate(["train/a/1", "train/a/2", "test/a/3", "test/a/4"], 1):
        film(tmp_path / f"cards/{name}.mp4", black + fade + [card] * 40 + pan(seed, 3) + black)
        film(tmp_path / f"animated/{name}.mp4", pan(9, 3, step=1) + pan(seed, 3))
        film(tmp_path / f"view/{name}.mp4", street(seed))
    film(tmp_path / "view/train/a/empty.mp4", street(0)[:40])
    for dataset in ("cards", "animated", "view"):
        assert leakage(secondpoll, tmp_path / dataset)["status"] == "ok", dataset
    film(tmp_path / "animated/test/a/clip.mp4", pan(9, 3, step=1) + pan(1, 3)[:40] + pan(8, 2))
    assert names(leakage(secondpoll, tmp_path / "animated")) == [
        f"clip.mp4#t={n}" for n in range(5)
    ]


def test_other_things_on_the_same_way_are_other_footage(secondpoll, tmp_path):
    film(tmp_path / "train/a/white.mp4", belt((250, 250, 250)))
    film(tmp_path / "test/a/grey.mp4", belt((200, 200, 200)))
    film(tmp_path / "test/a/yellow.mp4", belt((255, 255, 130)))
    film(tmp_path / "test/a/clip.mp4", belt((250, 250, 250))[30:70], "-crf", 28)
    assert names(leakage(secondpoll, tmp_path)) == ["clip.mp4#t=0", "clip.mp4#t=1"]


def test_a_clip_of_a_video_that_never_changes_leaks(secondpoll, tmp_path):
    film(tmp_path / "train/a/still.mp4", [scenery(1, 128)] * 100)
    film(tmp_path / "test/a/clip.mp4", [scenery(1, 128)] * 40, "-crf", 28)
    film(tmp_path / "test/a/new.mp4", [scenery(2, 128)] * 40)
    assert names(leakage(secondpoll, tmp_path)) == ["clip.mp4#t=0", "clip.mp4#t=1"]


def test_shared_footage_counts_in_trust_and_is_mended_by_fix_split(secondpoll, tmp_path):
    root = tmp_path / "videos"
    for seed, name in enumerate(["train/a/source", "train/a/1", "train/a/2", "test/a/new"]):
        film(root / f"{name}.mp4", pan(seed))
    film(root / "test/a/clip.mp4", pan(0)[50:110])
    rows = [f"videos/test/a/{name}.mp4#t={n},a,a\n" for name in ("clip", "new") for n in range(3)]
    (tmp_path / "test.csv").write_text("file,label,prediction\n" + "".join(rows))
    report = secondpoll("trust", tmp_path / "test.csv", "--train", root / "train")
    assert names(report["checks"]["leakage"]) == [f"clip.mp4#t={n}" for n in range(3)]
    mended = secondpoll("fix", "split", root, "--keep-test", "--out", tmp_path / "kept")
    left_out = mended["checks"]["split"]["values"]["left_out"]
    assert left_out == [f"train/a/source.mp4#t={n}" for n in range(2, 6)]
    assert names(leakage(secondpoll, tmp_path / "kept/manifest.csv")) == []
    secondpoll("fix", "split", root, "--shares", "60,40", "--out", tmp_path / "anew")
    assert leakage(secondpoll, tmp_path / "anew/manifest.csv")["status"] == "ok"


def wrap_ffmpeg(folder, monkeypatch, script):
    """Has the program run this shell script first whenever it starts ffmpeg."""
    folder.mkdir()
    (folder / "ffmpeg").write_text(f'#!/bin/sh\n{script}\nexec {shutil.which("ffmpeg")} "$@"\n')
    (folder / "ffmpeg").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


def audit_leakage(root, cache, *options):
    """Unlike the fixture, it sees the test's environment."""
    command = [BUILD / "secondpoll", "audit", root, "--only", "leakage", "--cache", cache, *options]
    return json.loads(subprocess.check_output([*command, "--json", "-"]))


def test_each_video_is_decoded_once_and_the_cache_changes_nothing(tmp_path, monkeypatch):
    root, log = tmp_path / "videos", tmp_path / "decodings"
    film(root / "train/a/source.mp4", pan(1, 40))
    film(root / "test/a/clip.mp4", pan(1, 40)[390:450])
    # A younger file may still be changing, and is not cached.
    time.sleep(2.1)
    wrap_ffmpeg(tmp_path / "bin", monkeypatch, f'case "$*" in *showinfo*) echo >> {log};; esac')
    cold, warm = (audit_leakage(root, tmp_path / "cache")["checks"] for _ in range(2))
    assert len(names(cold["leakage"])) == 3 and log.read_text() == "\n\n"
    shutil.rmtree(next((tmp_path / "cache").glob("*/fingerprint-footage-*")))
    trimmed = audit_leakage(root, tmp_path / "cache", "--threads", "1")["checks"]
    assert cold == warm == trimmed == audit_leakage(root, log / "unwritable")["checks"]
    # Frames this far apart are decoded by separate runs of ffmpeg, and the clip spans two of them.
    sparse = audit_leakage(root, tmp_path / "other", "--fps", "0.05")["checks"]
    assert names(sparse["leakage"]) == ["clip.mp4#t=0"]


def test_a_video_that_was_not_searched_to_its_end_is_no_all_clear(tmp_path, monkeypatch):
    root = tmp_path / "videos"
    film(root / "train/a/1.mp4", pan(1))
    film(root / "test/a/2.mp4", pan(2))
    failing = f'case "$*" in *1.mp4*showinfo*) {shutil.which("ffmpeg")} "$@"; exit 1;; esac'
    wrap_ffmpeg(tmp_path / "bin", monkeypatch, failing)
    report = audit_leakage(root, tmp_path / "cache")
    (skipped,) = report["datasets"][0]["skipped"]
    assert skipped["path"] == "train/a/1.mp4" and "shared footage" in skipped["reason"]
    assert report["checks"]["leakage"]["status"] == "inconclusive"


def test_without_ffmpeg_one_line_says_how_to_install_it(tmp_path):
    command = [BUILD / "secondpoll", "audit", record(tmp_path / "a.mp4")]
    done = subprocess.run(command, env=os.environ | {"PATH": "/none"}, capture_output=True)
    assert done.returncode == 2 and b"install ffmpeg" in done.stderr


@pytest.mark.parametrize("planes", ["contig", "separate"])
def test_the_first_three_bands_of_a_tiff_are_read(secondpoll, tmp_path, planes):
    bands = np.random.default_rng(0).integers(0, 4000, (16, 24, 5), np.uint16)
    (root := tmp_path / "tiles").mkdir()
    stored = bands if planes == "contig" else bands.transpose(2, 0, 1)
    for name in "ab":
        tifffile.imwrite(
            root / f"{name}.tif", stored, photometric="minisblack", planarconfig=planes
        )
    expected = 255.0 * bands[..., :3] / bands[..., :3].max()
    assert np.abs(frames(secondpoll, root, 2, tmp_path)["a.tif"] - expected).max() < 1
    assert "bands 1, 2 and 3 of 5" in json.dumps(secondpoll("audit", root)["datasets"])
