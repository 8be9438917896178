"""The HTML report in a real browser."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

HOSTILE = "<img src=x onerror=alert(1)>\"'&amp;"

# The lowest WCAG contrast between any text and the layers of colour behind it.
LOWEST_CONTRAST = """() => {
  const channels = colour => colour.match(/[\\d.]+/g).map(Number);
  const behind = node => {
    if (!node) return [255, 255, 255];
    const [r, g, b, alpha = 1] = channels(getComputedStyle(node).backgroundColor);
    return behind(node.parentElement).map((under, i) => [r, g, b][i] * alpha + under * (1 - alpha));
  };
  const light = rgb => [0.2126, 0.7152, 0.0722].reduce(
    (sum, weight, i) => sum + weight * ((rgb[i] / 255 + 0.055) / 1.055) ** 2.4, 0.05);
  const texts = [...document.querySelectorAll("body *")].filter(
    node => [...node.childNodes].some(child => child.nodeType == 3 && child.data.trim()));
  return Math.min(...texts.map(node => {
    const ratio = light(channels(getComputedStyle(node).color)) / light(behind(node));
    return Math.max(ratio, 1 / ratio);
  }));
}"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture(scope="module", params=["compare", "audit", "trust"])
def report(request, secondpoll, shapes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    for style in ("catalog", "street"):
        shutil.copytree(shapes / style, folder / style)
        (folder / style / "disc").rename(folder / style / HOSTILE)
    datasets = [folder / "catalog", folder / "street"][: 2 if request.param == "compare" else 1]
    page = folder / "report.html"
    if request.param == "trust":
        files = sorted(folder.glob("*/*/*.png"))
        labels = [file.parent.name for file in files]
        table = pd.DataFrame({"file": files, "label": labels, "prediction": labels})
        table.loc[len(files) // 2 :: 2, "prediction"] = "other"
        table.to_csv(folder / "test.csv")
        datasets = [folder / "test.csv", "--by", "label", "--max-error", "90%"]
    secondpoll(request.param, *datasets, "--features", "classic", "--sample", 300, "--html", page)
    return page


@pytest.mark.parametrize(
    ("media", "scheme", "width"),
    [("screen", "light", 1100), ("screen", "dark", 390), ("print", "dark", 700)],
)
def test_the_page_is_whole_and_readable(browser, report, media, scheme, width):
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.emulate_media(media=media, color_scheme=scheme)
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(report.as_uri())
    assert ([url for url in requests if not url.startswith("data:")], complaints) == (
        [report.as_uri()],
        [],
    )
    assert page.locator("h2").first.inner_text() in ("Findings", "Priorities")
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert HOSTILE in page.inner_text("body")
    assert page.locator("[onerror]").count() == 0 and page.locator("script").count() <= 1
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) >= 8 and all(widths)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate(LOWEST_CONTRAST) >= 4.5
    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (background != "rgb(255, 255, 255)") == ((media, scheme) == ("screen", "dark"))


@pytest.fixture
def leaky(secondpoll, shapes, tmp_path):
    """With an audit's page beside it. One class and one file have names that must stay text."""
    files = {shape: sorted((shapes / "street" / shape).iterdir()) for shape in ("disc", "square")}
    for shape, name in [("disc", "=disc"), ("square", HOSTILE)]:
        for split, chosen in [("train", files[shape][:60]), ("test", files[shape][55:90])]:
            (folder := tmp_path / "data" / split / name).mkdir(parents=True)
            for file in chosen:
                shutil.copy(file, folder / f'é, "{file.stem}x.png')
    secondpoll("audit", tmp_path / "data", "--html", tmp_path / "audit.html")
    return tmp_path


@pytest.mark.parametrize("scripts", [True, False])
def test_the_first_screen_has_the_cost_and_its_pictures(browser, leaky, scripts):
    page = browser.new_page(viewport={"width": 1200, "height": 900}, java_script_enabled=scripts)
    page.goto((leaky / "audit.html").as_uri())
    first = page.locator(".priority").first
    assert "copies in training" in first.inner_text()
    for part in (".bar", ".strip img"):
        assert first.locator(part).first.bounding_box()["y"] < 400
    first.locator("summary").click()
    assert first.locator(".review img:visible").count() == 20
    assert first.locator("select:visible").count() == 20 * scripts


def test_decisions_are_saved_and_applied(browser, secondpoll, leaky):
    page = browser.new_page()
    page.goto((leaky / "audit.html").as_uri())
    page.locator(".review summary").first.click()
    tiles = page.locator(".review").first.locator("li")
    paths = [tiles.nth(place).locator("small").text_content() for place in range(3)]
    for place, decision in enumerate(["drop", "keep", "relabel"]):
        tiles.nth(place).locator("select").select_option(decision)
    tiles.nth(2).locator("input").fill("=disc")
    with page.expect_download() as saving:
        page.click("#save")
    saving.value.save_as(sheet := leaky / "decisions.csv")
    assert list(pd.read_csv(sheet).label.dropna()) == ["'=disc"]
    report = secondpoll(
        "fix", "review", leaky / "data", "--decisions", sheet, "--out", leaky / "new"
    )
    done = report["checks"]["review"]["values"]
    assert (done["dropped"], done["relabelled"]) == ([paths[0]], {paths[2]: "=disc"})


def open_review(page, folder):
    page.goto((folder / "audit.html").as_uri())
    return marks_of(page)


def marks_of(page):
    page.evaluate("document.querySelector('.review').open = true")
    return page.locator(".review").first.locator("select")


def saved(page, file):
    with page.expect_download() as saving:
        page.click("#save")
    saving.value.save_as(file)
    return pd.read_csv(file, keep_default_na=False)


def test_marks_survive_a_reload_back_and_a_second_tab(browser, leaky):
    tabs = browser.new_context()
    first, second = tabs.new_page(), tabs.new_page()
    marks, other_marks = open_review(first, leaky), open_review(second, leaky)
    for place in range(3):
        marks.nth(place).select_option("drop")
    first.reload()
    marks_of(first).nth(3).select_option("keep")
    first.goto("about:blank")
    first.go_back()
    marks_of(first).nth(4).select_option("drop")
    other_marks.nth(5).select_option("keep")
    expected = ["drop", "drop", "drop", "keep", "drop", "keep"]
    for page in (first, second):
        expect(page.locator("#decisions output")).to_have_text("6 decided.")
        assert [marks_of(page).nth(place).input_value() for place in range(6)] == expected
        assert list(saved(page, leaky / "decisions.csv").decision) == expected


def test_marks_survive_an_audit_of_the_changed_dataset(browser, secondpoll, leaky):
    page = browser.new_page()
    open_review(page, leaky).first.select_option("drop")
    shutil.copy(min((leaky / "data/train/=disc").iterdir()), leaky / "data/test/=disc/új.png")
    secondpoll("audit", leaky / "data", "--html", leaky / "audit.html")
    assert open_review(page, leaky).count() > 20
    expect(page.locator("#decisions output")).to_have_text("1 decided.")


def test_an_empty_or_unknown_new_label_is_not_saved(browser, leaky):
    page, downloads = browser.new_page(), []
    page.on("download", lambda download: downloads.append(download))
    open_review(page, leaky).first.select_option("relabel")
    for typed in ("", "dsic"):
        page.locator(".review input").first.fill(typed)
        page.click("#save")
        assert "Before you can save" in page.inner_text("#decisions")
    page.locator(".review input").first.fill(" =DISC")
    assert list(saved(page, leaky / "decisions.csv").label) == ["'=disc"]
    assert len(downloads) == 1


@pytest.fixture
def labelling(secondpoll, shapes, tmp_path):
    """A page with 50 images, whose classes are `disc` and `square`."""
    files = sorted((shapes / "street" / "disc").iterdir())[:50]
    table = pd.DataFrame({"file": files, "prediction": ["disc", "square"] * 25})
    table.to_csv(field := tmp_path / "field.csv", index=False)
    outputs = ["--out", tmp_path / "plan.csv", "--html", tmp_path / "label.html"]
    secondpoll("plan", "--from", field, "--count", 50, *outputs)
    return tmp_path / "label.html"


def test_labels_survive_a_second_tab_and_back(browser, labelling):
    tabs = browser.new_context()
    first, second = tabs.new_page(), tabs.new_page()
    for page in (first, second):
        page.goto(labelling.as_uri())
    first.keyboard.type("1" * 40)
    expect(second.locator("#status")).to_have_text("Image 41 of 50. 40 labelled.")
    second.keyboard.press("2")
    first.goto("about:blank")
    first.go_back()
    expect(first.locator("#status")).to_have_text("Image 42 of 50. 41 labelled.")
    first.keyboard.press("1")
    for page in (first, second):
        expect(page.locator("#status")).to_contain_text("42 labelled")
        labels = saved(page, labelling.with_suffix(".csv")).label
        assert list(labels) == ["disc"] * 40 + ["square", "disc"] + [""] * 8


def test_no_class_and_no_judgement_have_keys_and_a_new_class_is_asked_about(browser, labelling):
    page = browser.new_page()
    page.goto(labelling.as_uri())
    assert "counts as an error of the model" in page.inner_text("main")
    page.keyboard.type("-?\ndsic\n")
    page.once("dialog", lambda dialog: dialog.dismiss())
    page.keyboard.press("Shift+Enter")
    assert "2 labelled" in page.inner_text("#status")
    page.fill("#typed", "star")
    page.once("dialog", lambda dialog: dialog.accept())
    page.keyboard.press("Shift+Enter")
    labels = saved(page, labelling.with_suffix(".csv")).label
    assert list(labels[:4]) == ["(no class)", "?", "star", ""]


def test_without_storage_the_page_warns_and_still_saves(browser, labelling):
    page = browser.new_page()
    page.add_init_script("Storage.prototype.setItem = () => { throw new Error('full') }")
    page.goto(labelling.as_uri())
    page.keyboard.type("12")
    assert "save before you leave" in page.inner_text("#status")
    assert list(saved(page, labelling.with_suffix(".csv")).label[:3]) == ["disc", "square", ""]


@pytest.fixture(scope="module")
def signed(secondpoll, tmp_path_factory):
    folder = tmp_path_factory.mktemp("signed")
    secondpoll("signoff", "--demo", "--out", folder)
    return folder


def test_a_guided_plan_is_labelled_by_keyboard_up_to_its_verdict(browser, secondpoll, signed):
    test, plan, page_file = signed / "example/test.csv", signed / "plan.csv", signed / "label.html"
    table = pd.read_csv(test).sample(frac=1, random_state=0)
    table["file"] = [test.parent / file for file in table.file]
    table["label"] = [file.parent.name for file in table.file]
    table[:300].to_csv(signed / "test.csv", index=False)
    table[300:].to_csv(signed / "field.csv", index=False)
    tables = ["--from", signed / "field.csv", "--test", signed / "test.csv"]
    options = ["--count", 120, "--rounds", 2, "--features", "classic", "--html", page_file]
    secondpoll("plan", *tables, *options, "--out", plan)
    drawn = pd.read_csv(plan)
    first = [Path(file).parent.name for file in drawn.file[drawn.plan_round == 1]]
    keys = {name: str(key) for key, name in enumerate(sorted(set(table.label)), 1)}

    page = browser.new_page()
    page.goto(page_file.as_uri())
    assert page.locator("#choices [aria-pressed=true]").count() == 0
    assert page.evaluate(LOWEST_CONTRAST) >= 4.5
    page.keyboard.press(next(key for name, key in keys.items() if name != first[0]))
    page.keyboard.press("ArrowLeft")
    for name in first[:20]:
        page.keyboard.press(keys[name])
    page.reload()
    assert "Image 21 of 120. 20 labelled." in page.inner_text("#status")
    assert page.evaluate("document.querySelector('#image img').naturalWidth") > 0
    for name in first[20:]:
        page.keyboard.type(name[:3] + "\n")
    assert "Round 1 of 2 is complete" in page.inner_text("#status")
    with page.expect_download() as saving:
        page.keyboard.press("Control+s")
    saving.value.save_as(plan)
    assert list(pd.read_csv(plan).label.dropna()) == first
    checks = secondpoll("trust", plan, "--max-error", "30%")["checks"]
    assert checks["verdict"]["values"]["verdict"] == "demonstrated"
    assert checks["score"]["values"]["n"] == len(first)


def test_what_is_signed_fits_the_first_printed_page(browser, signed):
    # A4 within its margins.
    page = browser.new_page(viewport={"width": 690, "height": 1000})
    page.emulate_media(media="print")
    page.goto((signed / "signoff.html").as_uri())
    for words in ("Claim", "After leaks", "Not checked", "Signature"):
        assert page.get_by_text(words, exact=True).first.bounding_box()["y"] < 1000
    assert page.evaluate(LOWEST_CONTRAST) >= 4.5
