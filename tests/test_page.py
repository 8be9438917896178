"""The HTML report in a real browser."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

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
