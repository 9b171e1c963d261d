"""What a learner sees: real JupyterLab in the system's Chromium."""

import shutil
import urllib.error
import urllib.request

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.lab import command, jupyterlab, open_lesson, wait_for_lesson

CHROMIUM = (
    shutil.which("chromium")
    or shutil.which("chromium-browser")
    or shutil.which("google-chrome")
)
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM, reason="no Chromium or Chrome on PATH"),
]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with jupyterlab(tmp_path_factory.mktemp("lab"), "--lang", "zh") as running:
        yield running


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        yield browser.new_page(viewport={"width": 1280, "height": 800})
        browser.close()


def run_lesson(page, lab, name):
    open_lesson(page, lab, name)
    expect(page.locator(".jp-OutputArea-output")).to_have_count(0)
    command(page, "notebook:run-all-cells")
    expect(page.locator('[data-mime-type$="stderr"], [data-mime-type$="error"]')).to_have_count(
        0
    )
    explorer = page.locator(".decoding-explorer").first
    explorer.scroll_into_view_if_needed()
    return explorer


def test_jupyterlab_asks_for_its_token(lab):
    with pytest.raises(urllib.error.HTTPError, match="403"):
        urllib.request.urlopen(f"{lab[0]}/api/contents")


def test_the_chinese_edition_opens_with_formulas_and_folded_answers(page, lab):
    page.goto(f"{lab[0]}/?token={lab[1]}")
    expect(page.locator(".jp-Notebook h1")).to_contain_text("下一个")
    expect(page.locator(".jp-Notebook mjx-container").first).to_be_attached()
    expect(page.locator("#jp-MainMenu")).to_contain_text("运行")
    answer = page.locator(".jp-Notebook details", has_text="def write")
    expect(answer.locator("pre")).to_be_hidden()
    answer.locator("summary").click()
    expect(answer.locator("pre")).to_be_visible()


def test_click_a_token_and_type_markup(page, lab):
    explorer = run_lesson(page, lab, "00_next_token.ipynb")
    assert page.locator(".jp-OutputArea img").first.get_attribute("alt").startswith("Bar chart")
    text = explorer.locator("pre")
    explorer.get_by_role("button", name="␣process", exact=True).click()
    expect(text).to_have_text("AI enhances our learning process")
    expect(explorer).to_contain_text("Step 2 of 2")

    explorer.locator("textarea").fill("<b>$$x$$</b>")
    expect(text).to_have_text("<b>$$x$$</b>")
    expect(explorer).to_contain_text("Step 1 of 1")
    page.wait_for_timeout(1000)  # MathJax would have typeset it by now
    expect(explorer.locator("mjx-container")).to_have_count(0)
    expect(text).to_have_text("<b>$$x$$</b>")


def test_move_a_slider_draw_again_and_recover_from_bad_input(page, lab):
    explorer = run_lesson(page, lab, "04_temperature.ipynb")
    text = explorer.locator("pre")
    expect(text).to_contain_text("solar eclipse")
    text.get_by_text("eclipse").click()
    expect(explorer).to_contain_text("␣eclipse was drawn")
    expect(explorer.locator(".widget-readout").last).to_have_text("10")
    explorer.get_by_role("button", name="Draw again").click()
    expect(text).to_contain_text("The blue sky in the sky")

    handle = explorer.locator(".noUi-handle").first
    left_of_it = explorer.locator(".widget-label", has_text="temperature")
    handle.drag_to(left_of_it)
    expect(explorer).to_contain_text("kept 1 token, with")
    expect(text).to_contain_text("the color of the sky")

    explorer.locator("textarea").fill("word " * 2000)
    expect(explorer).to_contain_text("limit of 1024 tokens")
    explorer.locator("textarea").fill("Thank you very")
    expect(text).to_contain_text("Thank you very much")


def test_interrupt_stops_an_endless_loop_that_a_slider_started(page, lab):
    explorer = run_lesson(page, lab, "02_greedy_search.ipynb")
    command(page, "notebook:insert-cell-below")
    page.evaluate(
        """code => { const { activeCell } = jupyterapp.shell.currentWidget.content;
        activeCell.model.sharedModel.source = code }""",
        "def greedy_search(*_):\n    while True: pass",
    )
    command(page, "notebook:run-cell")
    explorer.locator(".noUi-handle").first.press("ArrowRight")
    expect(explorer).to_contain_text("This step is taking long")
    command(page, "kernelmenu:interrupt")
    expect(explorer).to_contain_text("In greedy_search, line 2: while True: pass")


def test_the_widest_beam_tree_fits_the_screen(page, lab):
    explorer = run_lesson(page, lab, "03_beam_search.ipynb")
    for label, value in [("width", "8"), ("new tokens", "20"), ("look at step", "20")]:
        readout = explorer.locator(".widget-slider", has_text=label).locator(".widget-readout")
        if label == "look at step":
            expect(explorer).to_contain_text("of 20.")
        readout.fill(value)
        readout.press("Enter")
    expect(explorer).to_contain_text("Step 20 of 20")
    tree = explorer.locator("img")
    expect(tree).to_be_visible()
    box = tree.bounding_box()
    assert box["width"] > 700 and box["x"] + box["width"] < 1280 and box["height"] < 600


def test_a_second_evening(page, tmp_path):
    name, answer = "04_temperature.ipynb", "def temperature(logits, t):\n    return logits * t"
    with jupyterlab(tmp_path) as lab:
        open_lesson(page, lab, name)
        page.evaluate(
            """answer => { const { model } = jupyterapp.shell.currentWidget;
            for (const cell of model.sharedModel.cells)
                if (cell.cell_type === 'code' && cell.source.startsWith('def temperature'))
                    cell.source = cell.source.replace(/^.*\\n.*Error/, answer) }""",
            answer,
        )
        command(page, "notebook:run-all-cells")
        expect(page.locator(".decoding-explorer")).to_contain_text(
            "Running your temperature, which"
        )
        expect(page.locator(".Toastify__toast")).to_have_count(0)
        command(page, "docmanager:save")

    with jupyterlab(tmp_path) as (address, token):
        page.goto(f"{address}/?token={token}")
        wait_for_lesson(page, name)
        still = page.locator(".jp-OutputArea-output", has_text="A still picture")
        expect(still).to_contain_text("Run All Above Selected Cell")
        expect(page.get_by_text("Error displaying widget")).to_have_count(0)
        expect(page.get_by_text("Loading widget")).to_have_count(0)

        still.get_by_text("A still picture").click()  # and do as it says
        command(page, "notebook:run-all-above")
        command(page, "notebook:run-cell")
        expect(page.locator(".decoding-explorer")).to_contain_text("Running your temperature")

        def kernels():
            return page.request.get(f"{address}/api/kernels?token={token}").json()

        assert len(kernels()) == 1
        command(page, "docmanager:save")
        page.locator(".lm-DockPanel-tabBar .lm-TabBar-tab", has_text=name).locator(
            ".lm-TabBar-tabCloseIcon"
        ).click()
        for _ in range(100):
            page.wait_for_timeout(200 * len(kernels()))
        assert kernels() == []
    settings = "".join(
        file.read_text() for file in (tmp_path / "config").rglob("*.jupyterlab-settings")
    )
    assert "kernelShutdown" not in settings and "fetchNews" not in settings
