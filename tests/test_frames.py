"""Video against ffmpeg's own frames, and DICOM against pydicom's pixels."""

import csv
import json
import os
import shutil
import subprocess
import time

import numpy as np
import pydicom
import pytest
import tifffile
from conftest import BUILD
from PIL import Image
from pydicom import examples, uid
from pydicom.pixels import apply_color_lut, apply_modality_lut, apply_voi_lut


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


def scan(path, pixels, photometric="MONOCHROME2", syntax=None, **tags):
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = uid.SecondaryCaptureImageStorage
    dataset.set_pixel_data(pixels, photometric, 8 if pixels.dtype == np.uint8 else 12)
    dataset.update(tags)
    if syntax == uid.RLELossless:
        dataset.compress(syntax)
    elif syntax:
        dataset.file_meta.TransferSyntaxUID = syntax
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)


def shown(dataset):
    """As a viewer shows it, from 0 to 255."""
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        return apply_color_lut(dataset.pixel_array, dataset) / 256
    if dataset.SamplesPerPixel == 3:
        return dataset.pixel_array.astype(float)
    levels = apply_voi_lut(apply_modality_lut(dataset.pixel_array, dataset), dataset).astype(float)
    levels = 255 * (levels - levels.min()) / np.ptp(levels)
    return (255 - levels if dataset.PhotometricInterpretation == "MONOCHROME1" else levels)[
        ..., None
    ]


def test_dicom_pixels_are_pydicoms(secondpoll, tmp_path):
    root, ramp = tmp_path / "scans", np.arange(4096, dtype=np.uint16).reshape(64, 64)
    window = {
        "RescaleSlope": 2,
        "RescaleIntercept": -1000,
        "WindowCenter": 900,
        "WindowWidth": 2500,
    }
    scan(root / "window.dcm", ramp, **window)
    scan(root / "inverse.dcm", ramp, "MONOCHROME1", uid.ImplicitVRLittleEndian, **window)
    scan(root / "signed.dcm", ramp.astype(np.int16) - 2048, syntax=uid.RLELossless)
    scan(root / "1.2.840.5", np.stack([ramp, ramp.T, ramp[::-1]]), **window)
    for name in ("ct", "rgb_color", "palette_color", "ybr_color"):
        (root / f"{name}.dcm").write_bytes(examples.get_path(name).read_bytes())
    for name, pixels in frames(secondpoll, root, 39, tmp_path).items():
        file, _, number = name.partition("#frame=")
        expected = shown(pydicom.dcmread(root / file))
        difference = np.abs(pixels - (expected[int(number) - 1] if number else expected))
        # JPEG decoders may smooth the colours differently.
        assert difference.mean() < 1 and (difference.max() <= 2 or "ybr" in name), name


def test_patients_leak_and_scanners_predict_without_a_name_getting_out(secondpoll, tmp_path):
    root, chance = tmp_path / "scans", np.random.default_rng(0)
    for n in range(160):
        tags = {"PatientID": f"SECRET{n % 140}", "PatientName": "SECRET^A", "PatientAge": "040Y"}
        tags |= {"PatientBirthDate": "19311231", "Manufacturer": ["Alpha", "Beta"][n % 2]}
        path = root / f"{'train' if n < 110 else 'test'}/{['ill', 'well'][n % 2]}/{n}x.dcm"
        scan(path, chance.integers(0, 4096, (32, 32), np.uint16), **tags)
    (root / "train/ill/new.dcm").write_bytes(examples.get_path("jpeg2k").read_bytes())
    (tmp_path / "out").mkdir()
    outputs = ["--cache", tmp_path / "out/cache", "--html", tmp_path / "out/page.html"]
    report = secondpoll("audit", root, *outputs)
    assert len(report["checks"]["leakage"]["values"]["leaked"]) == 20
    assert "manufacturer" in json.dumps(report["checks"]["shortcuts"]["findings"])
    assert "JPEG 2000" in report["datasets"][0]["skipped"][0]["reason"]
    secondpoll("fix", "split", root, "--out", tmp_path / "out/new")
    again = secondpoll("audit", tmp_path / "out/new/manifest.csv", "--only", "leakage")
    assert again["checks"]["leakage"]["values"]["leaked"] == []
    written = [file.read_bytes() for file in (tmp_path / "out").rglob("*") if file.is_file()]
    everything = b"".join([json.dumps(report).encode(), *written])
    assert b"SECRET" not in everything and b"19311231" not in everything


def test_a_patient_with_two_folders_makes_no_class(secondpoll, tmp_path):
    chance = np.random.default_rng(0)
    for folder, patient in [("7765403", "7765403"), ("9889201", "9889"), ("9889203", "9889")]:
        for n in range(3):
            pixels = chance.integers(0, 4096, (32, 32), np.uint16)
            scan(tmp_path / f"scans/{folder}/{n}x.dcm", pixels, PatientID=patient)
    report = secondpoll("audit", tmp_path / "scans", "--only", "files")
    assert report["datasets"][0]["classes"] == {}


def test_tags_give_findings_and_dates_and_burnt_in_text_reaches_no_page(secondpoll, tmp_path):
    root, chance, rows = tmp_path / "scans", np.random.default_rng(0), ["file,prediction"]
    named = [{"PatientName": "Doe^Jo"}, {"PatientIdentityRemoved": "NO"}]
    unnamed = [{"PatientName": "Doe^Jo", "PatientIdentityRemoved": "YES"}, {"PatientName": "P3"}]
    for n in range(40):
        tags = {"PatientID": f"P{n % 30}", "StudyDate": f"{2019 + n % 2}0315", "StudyTime": "0930"}
        tags |= {"BurnedInAnnotation": "YES", **dict(enumerate(named + unnamed)).get(n, {})}
        name = f"{'train' if n < 30 else 'test'}/{['ill', 'well'][n % 2]}/{n}x.dcm"
        scan(root / name, chance.integers(0, 4096, (32, 32), np.uint16), **tags)
        rows.append(f"scans/{name},ill")
    report = secondpoll(
        "audit", root, "--only", "people,chronology,leakage", "--html", tmp_path / "a.html"
    )
    found = {finding["id"]: finding["paths"] for finding in report["checks"]["people"]["findings"]}
    assert len(found["people/burnt-in"]) == 40
    assert found["people/patient-identity"] == ["train/ill/0x.dcm", "train/well/1x.dcm"]
    assert report["checks"]["chronology"]["values"]["years"] == {"2019": 20, "2020": 20}
    assert any("burnt-in" in note for note in report["notes"])
    # No extension hides the tag.
    (root / "test/ill/30x.dcm").rename(root / "test/ill/30x.png")
    (field := tmp_path / "field.csv").write_text("\n".join(rows).replace("30x.dcm", "30x.png"))
    options = ["--count", 40, "--out", tmp_path / "plan.csv", "--html", tmp_path / "label.html"]
    secondpoll("plan", "--from", field, *options)
    secondpoll("inspect", root, "--html", tmp_path / "sheet.html")
    for page in ("a.html", "label.html", "sheet.html"):
        text = (tmp_path / page).read_text()
        assert "burnt-in text" in text and "data:image" not in text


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
