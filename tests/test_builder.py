import html
import json
import re
import subprocess
import sys

import nbformat
import pytest

from decoding_lib.course.merging import digest
from tests.helpers import ROOT
from tools import build_notebooks as builder
from tools.lesson_source import SourceError

NOTEBOOKS = sorted(
    [*(ROOT / "notebooks").glob("*.ipynb"), *(ROOT / "notebooks").glob("zh/*.ipynb")]
)
PROSE = "# 00 Title\n\nHello."
SOURCE = f"""# %% [markdown]
# # 00 Title
#
# Hello.

# %% [markdown] zh="{digest(PROSE)}"
# # 00 标题
#
# 你好。

# %%
import random

random.random()
"""


@pytest.fixture
def source(tmp_path):
    (tmp_path / "src").mkdir()
    path = tmp_path / "src" / "00_title.py"
    path.write_text(SOURCE, encoding="utf-8")
    return path


def test_the_committed_notebooks_match_their_sources_and_the_library():
    subprocess.run(
        [sys.executable, "-m", "tools.build_notebooks", "--check"], cwd=ROOT, check=True
    )


@pytest.mark.parametrize(
    "path", NOTEBOOKS, ids=lambda path: f"{path.parent.name}/{path.name[:2]}"
)
def test_a_notebook_reads_well_without_a_kernel(path):
    text = path.read_text(encoding="utf-8")
    assert "vnd.jupyter.widget" not in text and "widgets" not in json.loads(text)["metadata"]
    assert text.count('"image/png": "') >= 2 and re.search("A still picture|静态", text)
    for cell in nbformat.read(path, 4).cells:
        if cell.cell_type == "markdown":
            assert "???" not in cell.source and "{{" not in cell.source
            for link in re.findall(r"\]\(((?!http)[^)]+)\)", cell.source):
                assert (path.parent / link).exists(), link
        else:
            assert cell.execution_count
    assert "Run All Above" in text.split('"code"')[0] and "×" in text.split('"markdown"')[-1]
    assert len(re.findall(r'^ *"(?:from|import) decoding_lib', text, re.M)) <= 5


@pytest.mark.slow
def test_both_editions_are_built_and_a_rebuild_changes_nothing(source):
    assert builder.build(source, ["en", "zh"]).startswith("executed")
    english, chinese = (builder.target(source, language) for language in ["en", "zh"])
    assert "你好" in chinese.read_text(encoding="utf-8")
    assert "你好" not in english.read_text(encoding="utf-8")
    before = english.read_bytes()
    assert (
        builder.build(source, ["en", "zh"]) == "up to date" and english.read_bytes() == before
    )

    source.write_text(SOURCE + "1 + 1\n", encoding="utf-8")
    with pytest.raises(SourceError, match="has changed"):
        builder.build(source, ["en", "zh"], check=True)


@pytest.mark.slow
def test_a_notebook_that_was_edited_is_not_overwritten(source):
    builder.build(source, ["en"])
    built = builder.target(source, "en")
    built.write_bytes(built.read_bytes().replace(b"Hello", b"My notes"))
    with pytest.raises(SourceError, match="edited by hand"):
        builder.build(source, ["en"], force=True)
    assert b"My notes" in built.read_bytes()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SOURCE.replace("Hello", "Goodbye"), "changed. Update the translation"),
        (SOURCE + "\n# %% [markdown]\n# More.\n", "add its translation"),
        (SOURCE + "print('More.')\n", "`# zh:` .* for 'More.'"),
    ],
)
def test_a_stale_or_missing_translation_fails_the_build(source, text, message):
    source.write_text(text, encoding="utf-8")
    with pytest.raises(SourceError, match=message):
        builder.build(source, ["en", "zh"])


def test_the_repository_setting_writes_the_badge_and_the_install_line():
    lesson = ROOT / "notebooks/src/04_temperature.py"
    without, with_it = (
        builder.assemble(lesson, "en", url).cells
        for url in ["", "https://github.com/OWNER/NAME"]
    )
    assert "colab.research" not in without[1].source and 'SOURCE = ""' in without[2].source
    assert "/github/OWNER/NAME/blob/main/notebooks/04_temperature.ipynb" in with_it[1].source
    assert 'SOURCE = "git+https://github.com/OWNER/NAME"' in with_it[2].source


@pytest.mark.slow
def test_cleared_outputs_are_noticed(source):
    builder.build(source, ["en"])
    notebook = nbformat.read(builder.target(source, "en"), 4)
    notebook.cells[2].outputs = []
    nbformat.write(notebook, builder.target(source, "en"))
    with pytest.raises(SourceError, match="stored output has changed"):
        builder.build(source, ["en"], check=True)


@pytest.mark.parametrize(
    "path", NOTEBOOKS, ids=lambda path: f"{path.parent.name}/{path.name[:2]}"
)
def test_a_prediction_is_answered_only_in_a_fold(path):
    cells = nbformat.read(path, 4).cells
    asking = [
        i
        for i, cell in enumerate(cells)
        if re.search(r"\*\*(Predict:|先猜一猜：)", cell.source)
    ]
    assert asking
    for i in asking:
        code, answer = cells[i + 1 : i + 3]
        assert re.match("<details><summary>(Answer|看答案)<", answer.source)
        alts = [o.data["text/plain"] for o in code.outputs if "image/png" in o.get("data", {})]
        assert all(re.search("[?？]", alt) for alt in alts)


def test_a_figures_title_asks_unless_it_is_true_of_any_model():
    texts = "".join(
        path.read_text(encoding="utf-8") for path in NOTEBOOKS if "zh" not in path.parts[-2:]
    )
    titles = {html.unescape(alt) for alt in re.findall(r'alt=\\"[^:"]+: (.*?)\\"', texts)}
    assert len(titles) > 30
    assert {title for title in titles if "?" not in title} == {
        "Given enough steps, a tail token is all but certain",  # it plots a formula
    }
