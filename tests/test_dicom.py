"""DICOM pixels, patients and tags, against pydicom."""

import io
import json
import shutil
from pathlib import Path

import data_store
import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate
from pydicom.pixels import apply_color_lut, apply_modality_lut, apply_voi_lut, convert_color_space
from test_frames import frames, scenery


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
    return outcomes


@pytest.mark.filterwarnings("ignore")
def test_all_of_pydicoms_samples_are_equal_or_named(secondpoll, tmp_path):
    (root := tmp_path / "samples").mkdir()
    for package in (Path(pydicom.__file__).parent / "data", Path(data_store.__file__).parent):
        for number, path in enumerate(sorted(package.rglob("*"))):
            if path.is_file() and pydicom.misc.is_dicom(path):
                shutil.copy(path, root / f"{path.stem}-{number}x.dcm")
    outcomes = compare_with_pydicom(secondpoll, root, tmp_path)
    assert outcomes["wrong"] == [] and len(outcomes["equal"]) == 159
    # Six are JPEG-LS, one is lossy JPEG of 12 bits, and one breaks its own transfer syntax.
    reasons = sorted(reason.split(" (")[0] for reason in outcomes["named"].values())
    assert reasons == ["truncated or corrupt DICOM"] + ["unsupported DICOM compression"] * 7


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
    """Annex H of the JPEG standard at 12 bits. Each size of difference has a code of 5 bits."""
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


@pytest.mark.filterwarnings("ignore")
def test_lookup_tables_and_colour_spaces_are_pydicoms(secondpoll, tmp_path):
    root, ramp = tmp_path / "scans", np.arange(4096, dtype=np.uint16).reshape(64, 64)
    signed, noise = ramp.astype(np.int16) - 2048, np.random.default_rng(0).permuted(ramp)
    rescale = {"RescaleSlope": 2, "RescaleIntercept": -1000}
    window = rescale | {"WindowCenter": [900, 0], "WindowWidth": [2500, 9]}
    curve, rgb = np.sqrt(np.arange(3000) / 2999), scenery(0, 64, 64)
    ybr = convert_color_space(rgb, "RGB", "YBR_FULL")
    scan(root / "window.dcm", ramp, **window)
    # A tool that does not know a private sequence leaves it implicit, with the type UN.
    opened, ends = b"\xff" * 4, b"\xfe\xff\x0d\xe0\0\0\0\0\xfe\xff\xdd\xe0\0\0\0\0"
    unknown = (
        b"\x29\0\1\x10UN\0\0"
        + opened
        + b"\xfe\xff\0\xe0"
        + opened
        + b"\x08\0\x50\x11\2\0\0\0ab"
        + ends
    )
    before, *pixels = (root / "window.dcm").read_bytes().partition(b"\xe0\x7f\x10\0")
    (root / "unknown.dcm").write_bytes(b"".join([before, unknown, *pixels]))
    scan(root / "deflated.dcm", ramp, syntax=uid.DeflatedExplicitVRLittleEndian, **window)
    scan(root / "inverse.dcm", ramp, "MONOCHROME1", uid.ImplicitVRLittleEndian, **window)
    scan(root / "frames.dcm", np.stack([ramp, ramp.T, ramp[::-1]]), **window)
    scan(root / "8-in-16.dcm", ramp % 256, BitsStored=8, HighBit=7)
    scan(root / "overlay.dcm", ramp, PixelData=(ramp | noise << 12).tobytes())
    for function in ("SIGMOID", "LINEAR_EXACT"):
        scan(root / f"{function}.dcm", ramp, VOILUTFunction=function, **window)
    for syntax in (uid.ImplicitVRLittleEndian, uid.RLELossless, uid.JPEG2000Lossless):
        table = lookup_table(-1000, 16, 65535 * curve)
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
