"""Video against ffmpeg's own frames, and DICOM against pydicom's pixels."""

import csv
import io
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import data_store
import numpy as np
import pydicom
import pytest
import tifffile
from conftest import BUILD
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate
from pydicom.pixels import apply_color_lut, apply_modality_lut, apply_voi_lut, convert_color_space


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


@pytest.mark.parametrize(
    "name",
    [
        "ts",
        "m2t",
        "3gp",
        "3g2",
        "f4v",
        "vob",
        "m2v",
        "asf",
        "mxf",
        "dv",
        "nut",
        "y4m",
        "ivf",
        "rm",
        "h264",
        "hevc",
        "mjpeg",
    ],
)
def test_other_containers_give_ffmpegs_frames(secondpoll, tmp_path, name):
    size = "720x576" if name == "dv" else "176x144"
    video = record(
        tmp_path / f"videos/a.{name}",
        "-s",
        size,
        "-r",
        25,
        "-pix_fmt",
        "yuvj420p" if name == "mjpeg" else "yuv420p",
        seconds=3,
    )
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


def scan(path, pixels, photometric="MONOCHROME2", syntax=None, encoded=None, **tags):
    """`encoded` gives the bytes of each frame, for a compression that pydicom does not write."""
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = uid.SecondaryCaptureImageStorage
    dataset.set_pixel_data(pixels, photometric, 8 if pixels.dtype == np.uint8 else 12)
    dataset.update(tags)
    if encoded:
        dataset.PixelData = encapsulate(encoded, fragments_per_frame=2, has_bot=False)
        dataset["PixelData"].VR = "OB"
    if syntax in (uid.RLELossless, uid.JPEG2000Lossless) and not encoded:
        dataset.compress(syntax)
    elif syntax:
        dataset.file_meta.TransferSyntaxUID = syntax
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)


def grey_shown(stored, dataset, frame):
    # pydicom leaves the functional groups of an enhanced file to its caller.
    for holder, place in [("Shared", 0), ("PerFrame", frame)]:
        for groups in dataset.get(f"{holder}FunctionalGroupsSequence", [])[place : place + 1]:
            for name in ("PixelValueTransformationSequence", "FrameVOILUTSequence"):
                dataset.update(groups[name][0] if name in groups else {})
    values = apply_modality_lut(stored, dataset)
    if dataset.get("VOILUTSequence"):
        ends = 0, 2 ** dataset.VOILUTSequence[0].LUTDescriptor[2] - 1
        values = apply_voi_lut(values.astype(int), dataset)
    elif dataset.get("WindowWidth"):
        values, ends = (apply_voi_lut(v, dataset) for v in (values, np.array([-1e9, 1e9])))
    else:
        ends = values.min(), values.max()
    levels = np.interp(values, ends, [0, 255]) if ends[0] < ends[1] else 0.0 * values
    return (255 - levels if dataset.PhotometricInterpretation == "MONOCHROME1" else levels)[
        ..., None
    ]


def shown(path):
    """Each frame as a viewer shows pydicom's pixels, from 0 to 255, by the name of its image."""
    dataset = pydicom.dcmread(path)
    count = int(dataset.get("NumberOfFrames") or 1)
    for frame, stored in enumerate(dataset.pixel_array if count > 1 else [dataset.pixel_array]):
        if dataset.PhotometricInterpretation == "PALETTE COLOR":
            colours = apply_color_lut(stored, dataset)
            # pydicom does not swap the bytes of a plain palette in a big-endian file.
            if "RedPaletteColorLookupTableData" in dataset and not dataset.original_encoding[1]:
                colours = colours.byteswap()
            levels = colours >> (8 * colours.itemsize - 8)
        elif dataset.SamplesPerPixel == 3:
            levels = stored * (255 / (2**dataset.BitsStored - 1))
        else:
            levels = grey_shown(stored, dataset, frame)
        yield path.name + (f"#frame={frame + 1}" if count > 1 else ""), levels.astype(float)


def compare_with_pydicom(secondpoll, root, folder):
    """Sorts the files into those that are equal, those that are named as unread, and the wrong."""
    (dataset,) = secondpoll("audit", root, "--only", "files")["datasets"]
    reasons = {file["path"].split("#")[0]: file["reason"] for file in dataset["skipped"]}
    outcomes = {"equal": [], "named": {}, "wrong": [], "no reference": []}
    for path in sorted(root.iterdir()):
        try:
            expected = dict(shown(path))
        except Exception:
            outcomes["no reference"].append(path.name)
            continue
        if path.name in reasons:
            outcomes["named"][path.name] = reasons[path.name]
            continue
        drawn = frames(secondpoll, path, len(expected), folder)
        differences = np.abs([drawn[name] - levels for name, levels in expected.items()])
        syntax = pydicom.dcmread(path).file_meta.TransferSyntaxUID
        if syntax in (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEG2000):
            # Lossy decoders may round differently.
            is_equal = differences.mean() < 1 and differences.max() <= 6
        else:
            is_equal = differences.max() <= 0.501
        outcomes["equal" if is_equal else "wrong"].append(path.name)
        if not is_equal:
            print(path.name, syntax.name, differences.mean(), differences.max())
    return outcomes


@pytest.mark.filterwarnings("ignore")
def test_all_of_pydicoms_samples_are_equal_or_named(secondpoll, tmp_path):
    (root := tmp_path / "samples").mkdir()
    for package in (Path(pydicom.__file__).parent / "data", Path(data_store.__file__).parent):
        for number, path in enumerate(sorted(package.rglob("*"))):
            if path.is_file() and pydicom.misc.is_dicom(path):
                shutil.copy(path, root / f"{path.stem}-{number}x.dcm")
    outcomes = compare_with_pydicom(secondpoll, root, tmp_path)
    print(
        {outcome: len(files) for outcome, files in outcomes.items()},
        outcomes["named"],
        outcomes["no reference"],
    )
    assert outcomes["wrong"] == [] and len(outcomes["equal"]) >= 100
    assert all("unsupported" in reason for reason in outcomes["named"].values())


def item(**tags):
    dataset = pydicom.Dataset()
    dataset.update(tags)
    return dataset


def lookup_table(first, bits, entries):
    table = pydicom.Dataset()
    table.add_new("LUTDescriptor", "SS" if first < 0 else "US", [len(entries), first, bits])
    table.add_new("LUTData", "OW", entries.astype("<u2").tobytes())
    return [table]


def lossless_jpeg(pixels, predictor):
    """Annex H of the JPEG standard at 12 bits, with a code of five bits for each size of difference."""
    values = pixels.astype(int)
    left, above, corner = (np.roll(values, shift, (0, 1)) for shift in [(0, 1), (1, 0), (1, 1)])
    guess = [
        left,
        above,
        corner,
        left + above - corner,
        left + (above - corner >> 1),
        above + (left - corner >> 1),
        left + above >> 1,
    ][predictor - 1].copy()
    guess[0], guess[:, 0] = left[0], above[:, 0]
    guess[0, 0], bits = 2048, ""
    for difference in (values - guess).ravel().tolist():
        size = difference.bit_length()
        bits += f"{size:05b}" + (
            f"{(difference - (difference < 0)) % 2**size:0{size}b}" if size else ""
        )
    bits += "1" * (-len(bits) % 8)
    coded = int(bits, 2).to_bytes(len(bits) // 8).replace(b"\xff", b"\xff\0")
    frame = b"\xff\xc3\0\x0b\x0c" + np.array(pixels.shape, ">u2").tobytes() + b"\1\1\x11\0"
    table = b"\xff\xc4\0\x24\0" + bytes([0] * 4 + [17] + [0] * 11) + bytes(range(17))
    return (
        b"\xff\xd8"
        + frame
        + table
        + b"\xff\xda\0\x08\1\1\0"
        + bytes([predictor, 0, 0])
        + coded
        + b"\xff\xd9"
    )


def saved(pixels, kind, **options):
    Image.fromarray(pixels).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def test_lookup_tables_and_colour_spaces_are_pydicoms(secondpoll, tmp_path):
    root, ramp = tmp_path / "scans", np.arange(4096, dtype=np.uint16).reshape(64, 64)
    signed, noise = ramp.astype(np.int16) - 2048, np.random.default_rng(0).permuted(ramp)
    rescale = {"RescaleSlope": 2, "RescaleIntercept": -1000}
    window = rescale | {"WindowCenter": [900, 0], "WindowWidth": [2500, 9]}
    curve, rgb = np.sqrt(np.arange(3000) / 2999), scenery(0, 64, 64)
    ybr = convert_color_space(rgb, "RGB", "YBR_FULL")
    scan(root / "window.dcm", ramp, **window)
    scan(root / "deflated.dcm", ramp, syntax=uid.DeflatedExplicitVRLittleEndian, **window)
    scan(root / "inverse.dcm", ramp, "MONOCHROME1", uid.ImplicitVRLittleEndian, **window)
    scan(root / "frames.dcm", np.stack([ramp, ramp.T, ramp[::-1]]), **window)
    scan(root / "8-in-16.dcm", ramp % 256, BitsStored=8, HighBit=7)
    scan(root / "overlay.dcm", ramp, PixelData=(ramp | noise << 12).tobytes())
    for function in ("SIGMOID", "LINEAR_EXACT"):
        scan(root / f"{function}.dcm", ramp, VOILUTFunction=function, **window)
    for syntax in (uid.ImplicitVRLittleEndian, uid.RLELossless, uid.JPEG2000Lossless):
        table = lookup_table(-1000, 12, 4095 * curve)
        scan(root / f"modality-{syntax}.dcm", signed, syntax=syntax, ModalityLUTSequence=table)
        scan(root / f"voi-{syntax}.dcm", signed, syntax=syntax, VOILUTSequence=table, **window)
        scan(root / f"ybr-{syntax}.dcm", ybr, "YBR_FULL", syntax)
    scan(
        root / "planar.dcm",
        ybr,
        "YBR_FULL",
        PlanarConfiguration=1,
        PixelData=ybr.transpose(2, 0, 1).tobytes(),
    )
    scan(root / "422.dcm", ybr, "YBR_FULL_422")
    groups = [
        item(FrameVOILUTSequence=[item(WindowCenter=c, WindowWidth=999)]) for c in (500, 3000)
    ]
    scan(root / "enhanced.dcm", np.stack([ramp, ramp]), PerFrameFunctionalGroupsSequence=groups)
    palette = {}
    for colour, entries in zip(["Red", "Green", "Blue"], rgb[0].T, strict=True):
        palette[f"{colour}PaletteColorLookupTableDescriptor"] = [64, 100, 8]
        palette[f"{colour}PaletteColorLookupTableData"] = entries.tobytes()
    scan(root / "palette.dcm", rgb[..., 0], "PALETTE COLOR", uid.ImplicitVRLittleEndian, **palette)
    for predictor in range(1, 8):
        encoded = [lossless_jpeg(noise, predictor)]
        scan(root / f"lossless-{predictor}.dcm", noise, syntax=uid.JPEGLossless, encoded=encoded)
    jpegs = [saved(pixels, "JPEG", subsampling=0) for pixels in (rgb, rgb[::-1])]
    scan(root / "jpegs.dcm", np.stack([rgb, rgb]), "YBR_FULL", uid.JPEGBaseline8Bit, jpegs)
    scan(root / "jfif.dcm", rgb, "RGB", uid.JPEGBaseline8Bit, jpegs[:1])
    # Without its JFIF marker, only the tag says that these components are red, green and blue.
    scan(root / "rgb-jpeg.dcm", rgb, "RGB", uid.JPEGBaseline8Bit, [jpegs[0][:2] + jpegs[0][20:]])
    outcomes = compare_with_pydicom(secondpoll, root, tmp_path)
    assert len(outcomes.pop("equal")) == len(list(root.iterdir())), outcomes


def test_the_partial_range_of_ybr_is_widened(secondpoll, tmp_path):
    """pydicom does not convert it, so the reference is the formula of the standard's part 3."""
    rgb = scenery(0, 32, 32).repeat(2, axis=1)
    matrix = [[0.2568, 0.5041, 0.0979], [-0.1482, -0.2910, 0.4392], [0.4392, -0.3678, -0.0714]]
    ybr = (rgb @ np.transpose(matrix) + [16, 128, 128]).round().astype(np.uint8)
    scan(tmp_path / "a.dcm", ybr, "YBR_FULL_422", PhotometricInterpretation="YBR_PARTIAL_422")
    assert (
        np.abs(frames(secondpoll, tmp_path / "a.dcm", 1, tmp_path)["a.dcm"] - 1.0 * rgb).max() <= 2
    )


def test_sizes_that_a_header_only_claims_cost_nothing(secondpoll, tmp_path):
    root, pixels = tmp_path / "scans", scenery(0, 32, 32)[..., 0].copy()
    scan(root / "whole.dcm", pixels)
    for syntax in (
        uid.ExplicitVRLittleEndian,
        uid.DeflatedExplicitVRLittleEndian,
        uid.RLELossless,
        uid.JPEG2000Lossless,
    ):
        for claim in ({"NumberOfFrames": 99_999}, {"Rows": 15_000, "Columns": 15_000}):
            scan(path := root / f"{syntax}-{len(claim)}.dcm", pixels, syntax=syntax)
            dataset = pydicom.dcmread(path)
            dataset.update(claim)
            dataset.save_as(path)
    (dataset,) = secondpoll("audit", root, "--only", "files")["datasets"]
    assert dataset["images"] == 1 and len(dataset["skipped"]) == 8
    assert all("claim" in file["reason"] for file in dataset["skipped"])


def test_jpeg_2000_files_are_pillows(secondpoll, tmp_path):
    (root := tmp_path / "pictures").mkdir()
    rgb = scenery(0, 72, 40)
    (root / "colour.jp2").write_bytes(saved(rgb, "JPEG2000"))
    (root / "lossy.jp2").write_bytes(saved(rgb, "JPEG2000", irreversible=True, mct=1))
    (root / "grey.jp2").write_bytes(saved(rgb[..., 0] // 8, "JPEG2000", no_jp2=True))
    (root / "deep.jp2").write_bytes(saved(rgb[..., 0].astype(np.uint16) * 257, "JPEG2000"))
    for name, pixels in frames(secondpoll, root, 4, tmp_path).items():
        expected = np.atleast_3d(Image.open(root / name)) / (257 if name == "deep.jp2" else 1)
        assert np.abs(pixels - expected).max() <= (name == "lossy.jp2"), name
    (root / "cut.jp2").write_bytes((root / "colour.jp2").read_bytes()[:-500])
    (skipped,) = secondpoll("audit", root, "--only", "files")["datasets"][0]["skipped"]
    assert skipped == {"path": "cut.jp2", "reason": "truncated JPEG2000"}


@pytest.mark.parametrize(
    ("tags", "leaked", "settled"),
    [
        (lambda n: {"PatientID": "0", "PatientSex": "MF"[n % 2]}, 0, [True]),
        (
            lambda n: {"PatientID": "A7", "PatientName": "A7", "PatientAge": f"{20 + 3 * n:03}Y"},
            0,
            [True],
        ),
        (lambda n: {"PatientID": "N/A", "PatientName": f"Doe^{n % 14}"}, 2, [True]),
        (lambda n: {"PatientID": "0000"}, 0, [False]),
        (lambda n: {"PatientID": "0", "StudyInstanceUID": f"1.2.{n % 15}"}, 1, [False]),
        # A numbering may begin at 0, and a sex may be mistyped.
        (lambda n: {"PatientID": str(n % 4), "PatientSex": "MF"[n == 1]}, 4, []),
        (lambda n: {"PatientID": str(n % 12), "IssuerOfPatientID": "AB"[n < 12]}, 0, [True]),
        (lambda n: {"PatientID": str(n % 12), "IssuerOfPatientID": "A" * (n < 12)}, 4, []),
    ],
)
def test_a_patient_is_an_issuer_and_an_id_that_is_no_placeholder(
    secondpoll, tmp_path, tags, leaked, settled
):
    chance = np.random.default_rng(0)
    for n in range(16):
        path = tmp_path / f"{'train' if n < 12 else 'test'}/{'ab'[n % 2]}/{n}x.dcm"
        scan(
            path,
            chance.integers(0, 4096, (32, 32), np.uint16),
            **{"StudyInstanceUID": f"1.2.{n}"} | tags(n),
        )
    report = secondpoll("audit", tmp_path, "--only", "leakage")
    assert len(report["checks"]["leakage"]["values"]["leaked"]) == leaked
    readings = report["datasets"][0]["readings"]
    assert [each["settled"] for each in readings if "PatientID" in each["question"]] == settled


def test_patients_leak_and_scanners_predict_without_a_name_getting_out(secondpoll, tmp_path):
    root, chance = tmp_path / "scans", np.random.default_rng(0)
    for n in range(160):
        tags = {"PatientID": f"SECRET{n % 140}", "PatientName": "SECRET^A", "PatientAge": "040Y"}
        tags |= {"PatientBirthDate": "19311231", "Manufacturer": ["Alpha", "Beta"][n % 2]}
        path = root / f"{'train' if n < 110 else 'test'}/{['ill', 'well'][n % 2]}/{n}x.dcm"
        scan(path, chance.integers(0, 4096, (32, 32), np.uint16), **tags)
    scan(
        root / "train/ill/new.dcm",
        np.eye(32, dtype=np.uint8),
        syntax=uid.JPEGLSLossless,
        encoded=[b"none"],
    )
    (tmp_path / "out").mkdir()
    outputs = ["--cache", tmp_path / "out/cache", "--html", tmp_path / "out/page.html"]
    report = secondpoll("audit", root, *outputs)
    assert len(report["checks"]["leakage"]["values"]["leaked"]) == 20
    assert "manufacturer" in json.dumps(report["checks"]["shortcuts"]["findings"])
    assert "JPEG-LS" in report["datasets"][0]["skipped"][0]["reason"]
    secondpoll("fix", "split", root, "--out", tmp_path / "out/new")
    again = secondpoll("audit", tmp_path / "out/new/manifest.csv", "--only", "leakage")
    assert again["checks"]["leakage"]["values"]["leaked"] == []
    written = [file.read_bytes() for file in (tmp_path / "out").rglob("*") if file.is_file()]
    everything = b"".join([json.dumps(report).encode(), *written])
    assert b"SECRET" not in everything and b"19311231" not in everything


def test_a_patient_with_two_folders_makes_no_class(secondpoll, tmp_path):
    chance = np.random.default_rng(0)
    for folder, patient in [("ann", "7765403"), ("bob", "9889"), ("bob_followup", "9889")]:
        for n in range(3):
            pixels = chance.integers(0, 4096, (32, 32), np.uint16)
            scan(tmp_path / f"scans/{folder}/{n}x.dcm", pixels, PatientID=patient)
    (tmp_path / "scans/bob/damaged.dcm").write_text("no scan")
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
