"""The built site, in headless Chromium."""

import functools
import http.server
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from urllib.parse import unquote, urldefrag

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

from nlcbook.plain import plain

ROOT = Path(__file__).parents[2]
SITE = ROOT / "_build" / "html"
PAGES = re.findall(r"(?:root|file): (\S+)", (ROOT / "_toc.yml").read_text())


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


@pytest.fixture(scope="module")
def site(lacking):
    if not SITE.exists() or not shutil.which("chromium"):
        lacking("needs the built book (make book) and chromium on the path")
    handler = functools.partial(Quiet, directory=SITE)
    with (
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server,
        sync_playwright() as playwright,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield (
            playwright.chromium.launch(executable_path=shutil.which("chromium")),
            f"http://127.0.0.1:{server.server_port}/",
        )
        server.shutdown()


@pytest.fixture
def visit(site):
    """Opens a page at phone width, and fails if it wanted another host or met an error."""
    browser, address = site
    page, faults = browser.new_page(viewport={"width": 375, "height": 700}), []

    def refuse(route):
        faults.append(f"asked for {route.request.url}")
        route.abort()

    page.route(lambda url: not url.startswith(address), refuse)
    page.on("response", lambda r: r.status >= 400 and faults.append(f"{r.status} {r.url}"))
    # The theme declares this constant twice, to no effect.
    page.on("pageerror", lambda error: "THEBE_JS_URL" in str(error) or faults.append(str(error)))

    def visit(path, scheme="light"):
        page.emulate_media(color_scheme=scheme)
        page.goto(address + path)
        return page

    yield visit
    page.close()
    assert not faults


@functools.cache
def anchors(path):
    return set(re.findall(r'\bid="([^"]+)"', path.read_text(encoding="utf-8")))


# Formulas with a symbol that stands out of a box that scrolls, and so clips.
CLIPPED = """() => [...document.querySelectorAll("article .math, article mjx-container")]
  .filter(e => e.checkVisibility() && getComputedStyle(e).overflowY != "visible")
  .filter(e => [...e.querySelectorAll("mjx-math mjx-c")].filter(c => !c.closest("mjx-ext")).some(c => {
    const [own, box] = [c.getBoundingClientRect(), e.getBoundingClientRect()];
    return own.top < box.top + 1 || own.bottom > box.bottom - 1;
  })).map(e => e.textContent.slice(0, 40))"""
SCROLLING = """() => [...document.querySelectorAll("article *")]
  .filter(e => /auto|scroll/.test(getComputedStyle(e).overflowX) && e.scrollWidth > e.clientWidth + 1)
  .map(e => e.textContent.trim().slice(0, 60))"""


@pytest.mark.parametrize("name", PAGES)
def test_page(name, visit, site):
    page = visit(f"{name}.html")
    expect(page.locator("article h1")).to_be_visible()
    expect(page.locator("article .math:not(:has(mjx-container))")).to_have_count(0)
    assert page.locator("mjx-merror, .problematic").count() == 0
    assert page.eval_on_selector_all(
        "article img", "all => all.every(i => i.naturalWidth > 0 && i.alt)"
    )
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    for link in set(page.eval_on_selector_all("a[href]", "all => all.map(a => a.href)")):
        if link.startswith(site[1]):
            target, fragment = map(unquote, urldefrag(link.removeprefix(site[1])))
            assert (SITE / target).is_file(), link
            assert not fragment or fragment in anchors(SITE / target), link
    assert page.evaluate(CLIPPED) == []
    page.set_viewport_size({"width": 1280, "height": 800})
    page.eval_on_selector_all("article details", "all => all.forEach(d => d.open = true)")
    assert page.evaluate(SCROLLING) == []
    if (ROOT / f"{name}.ipynb").exists():
        assert page.locator(f'a[href$="_sources/{name}.ipynb"]').count() == 1
        assert nbformat.read(SITE / f"_sources/{name}.ipynb", 4) == plain(
            ROOT / "book", ROOT / f"{name}.ipynb"
        )


@pytest.mark.parametrize(
    "path", sorted((ROOT / "book").glob("*.ipynb")), ids=lambda path: path.stem
)
def test_no_sentence_is_lost_on_the_way_to_the_site(path, visit):
    shown = visit(f"book/{path.stem}.html").locator("article").text_content()
    cells = [
        c for c in nbformat.read(path, 4).cells if "remove-cell" not in c.metadata.get("tags", [])
    ]
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    phrases = re.findall(r"(?: [a-z]+){4,}", prose)
    assert phrases and [phrase for phrase in phrases if phrase not in shown] == []


def test_those_checks_of_the_layout_can_fail(visit):
    page = visit("book/04-correlation-integral.html")
    expect(page.locator("article .math:not(:has(mjx-container))")).to_have_count(0)
    page.add_style_tag(
        content="* { padding-block: 0 !important } pre { white-space: pre !important }"
    )
    assert page.evaluate(CLIPPED) and page.evaluate(SCROLLING)


def test_a_tap_enlarges_a_figure(visit):
    figure = visit("book/13-which-measure.html").locator("figure img").first
    figure.click()
    assert figure.bounding_box()["width"] > 600


# The words whose contrast with what lies behind them is under 3, the least that WCAG ever allows.
FAINT = """() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  const light = (colors) => {
    for (const color of colors) { canvas.fillStyle = color; canvas.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map(v => (v / 255) ** 2.2);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (e) => e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : ["white"];
  return [...document.querySelectorAll("article *")]
    .filter(e => e.checkVisibility() && [...e.childNodes].some(n => n.nodeType == 3 && n.data.trim()))
    .filter(e => Math.abs(Math.log(light(behind(e)) / light([...behind(e), getComputedStyle(e).color]))) < Math.log(3))
    .map(e => e.textContent.slice(0, 40));
}"""


@pytest.mark.parametrize("name", PAGES)
def test_text_can_be_read_in_dark_mode(name, visit):
    page = visit(f"{name}.html", "dark")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    page.eval_on_selector_all("article details", "all => all.forEach(d => d.open = true)")
    assert page.evaluate(FAINT) == []
    page.eval_on_selector("article h1", "title => title.style.color = '#333'")
    assert page.evaluate(FAINT)


def test_search_finds_kernel(visit):
    page = visit("search.html?q=kernel")
    expect(
        page.locator("#search-results a", has_text="Kernelized correlation").first
    ).to_be_visible(timeout=20_000)


WITH_SLIDERS = [
    path.stem
    for path in sorted((ROOT / "book").glob("*.ipynb"))
    if 'type=\\"range' in path.read_text(encoding="utf-8")
]


def test_the_chapters_that_introduce_a_method_have_sliders():
    assert {"01", "04", "08"} <= {name[:2] for name in WITH_SLIDERS}


@pytest.mark.parametrize("name", WITH_SLIDERS)
def test_every_slider_changes_its_figure(name, visit):
    figures = visit(f"book/{name}.html").locator(".explore").all()
    assert figures
    for figure in figures:
        for label in figure.locator("label").all():
            before = figure.locator("img:visible").get_attribute("src"), label.inner_text()
            label.locator("input").press("ArrowRight")
            assert figure.locator("img:visible").get_attribute("src") != before[0]
            assert label.inner_text() != before[1]


@pytest.mark.parametrize("name", WITH_SLIDERS)
def test_a_slider_and_its_figure_stay_in_view(name, visit):
    page = visit(f"book/{name}.html")
    for figure in page.locator(".explore").all():
        slider, image = figure.locator("input").first, figure.locator("img:visible")
        slider.evaluate("e => e.scrollIntoView({block: 'end', behavior: 'instant'})")
        slider.press("ArrowLeft")
        expect(image).to_be_in_viewport(ratio=0.99)
        image.click()
        image.evaluate("e => e.parentElement.scrollLeft = 300")
        expect(slider).to_be_in_viewport(ratio=0.99)
        # The pictures have 110 dots to the inch, and no type smaller than 9 points.
        assert image.evaluate("e => 9 / 72 * 110 * e.width / e.naturalWidth") > 10


def test_a_slider_agrees_with_its_figure_after_going_back(visit):
    page = visit("book/08-kernelized-correlation.html")
    page.locator(".explore input").press("ArrowRight")
    page.locator("a.right-next").click()
    page.wait_for_url("**/09-*")
    page.go_back()
    shown = page.eval_on_selector_all(".explore img", "all => all.findIndex(i => !i.hidden)")
    assert page.locator(".explore input").input_value() == str(shown)


def test_a_click_on_a_solutions_title_opens_it(visit):
    page = visit("book/01-beyond-pearson.html")
    solution = page.locator(".solution").first
    expect(solution).to_have_class(re.compile("toggle-hidden"))
    solution.locator(".admonition-title a").click(force=True)
    expect(solution).not_to_have_class(re.compile("toggle-hidden"))
    assert "#" not in page.url


@pytest.mark.parametrize("from_disk", [True, False])
def test_the_download_button_saves_a_file(from_disk, site):
    page, name = site[0].new_page(), "01-beyond-pearson"
    page.goto(f"{SITE.as_uri() + '/' if from_disk else site[1]}book/{name}.html")
    page.locator(".dropdown-download-buttons > button").click()
    with page.expect_download() as download:
        page.locator("a.btn-download-source-button").click()
    assert download.value.suggested_filename == f"{name}.ipynb"
    assert download.value.path().read_bytes() == (SITE / f"_sources/book/{name}.ipynb").read_bytes()
    page.close()


def test_the_api_page_shows_no_raw_types(visit):
    text = visit("book/reference/api.html").locator("article").text_content()
    assert "screen" in text and not re.search(
        r"_typing|dtype\[|ndarray\[|_Supports|object at", text
    )


def test_each_row_of_the_scorecard_leads_to_a_section_with_evidence(visit):
    page = visit("book/scorecard.html")
    links = page.eval_on_selector_all(".scores a", "all => all.map(a => a.getAttribute('href'))")
    assert len(links) == page.locator(".scores td:first-child").count() > 40
    for link in set(links):
        section = visit(f"book/{link}").locator(f'section[id="{link.split("#")[1]}"]')
        assert section.locator(".cell_output").count() > 0 == section.locator(".scores").count()


@pytest.mark.parametrize("address", ["", "https://github.com/OWNER/REPOSITORY"])
def test_launch_buttons_appear_once_there_is_an_address(address, tmp_path):
    config = (ROOT / "_config.yml").read_text(encoding="utf-8")
    (tmp_path / "_config.yml").write_text(re.sub(r"url: .*", f'url: "{address}"', config))
    (tmp_path / "_toc.yml").write_text("format: jb-book\nroot: book/index\n")
    shutil.copytree(ROOT / "book", tmp_path / "book")
    build = [Path(sys.executable).with_name("jupyter-book"), "build", tmp_path]
    subprocess.run(build, check=True, capture_output=True)
    html = (tmp_path / "_build/html/book/index.html").read_text(encoding="utf-8")
    binder = "https://mybinder.org/v2/gh/OWNER/REPOSITORY/main?urlpath=lab/tree/book/index.ipynb"
    assert re.findall(r'"(https://mybinder[^"]*)"', html) == ([binder] if address else [])
    assert ("Source repository" in html) == bool(address)
