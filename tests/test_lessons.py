"""Each lesson in a kernel, with its exercises solved, its claims checked and its controls moved."""

import os
import re

import nbformat
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell

from decoding_lib.exercises.exercise import all_exercises
from decoding_lib.models.files import locate
from tests.helpers import ROOT
from tools.lesson_source import solution_of

LESSONS = {path.name[:2]: path for path in sorted((ROOT / "notebooks").glob("*.ipynb"))}

EXERCISES = all_exercises()
pytestmark = pytest.mark.slow


def answer(notebook, source_of):
    """Put each answer just before its cell's first use of it. Returns {name: cell}."""
    cells = {}
    for cell in notebook.cells:
        call = re.search(r"^(?:\w+ = )?(?:check|yours_or_ours)\((\w+)\)", cell.source, re.M)
        if cell.cell_type == "code" and call and (source := source_of(call[1])):
            cell.source = (
                f"{cell.source[: call.start()]}{source}\n{cell.source[call.start() :]}"
            )
            cells[call[1]] = cell
    return cells


def execute(notebook, folder):
    place = {"metadata": {"path": folder}}
    NotebookClient(notebook, timeout=900, coalesce_streams=True, resources=place).execute()


def text_of(cell):
    return "".join(o.get("text") or o.data["text/plain"] for o in cell.get("outputs", []))


def another_right_answer(name):
    """Not the solution, for a Build step: the prose must hold for any right answer."""
    if not EXERCISES[name].usable:
        return solution_of(name)
    file = str(ROOT / "tests/other_answers.py")
    return f"import runpy; {name} = runpy.run_path({file!r})[{name!r}]"


def explorer_cell(notebook):
    cell = next(each for each in notebook.cells if text_of(each).startswith("Explorer."))
    return new_code_cell(cell.source)


@pytest.mark.parametrize("number", LESSONS)
def test_lesson_with_right_answers(number, tmp_path):
    notebook = nbformat.read(LESSONS[number], 4)
    stored = [text_of(cell) for cell in notebook.cells]
    exercises, explorer = answer(notebook, another_right_answer), explorer_cell(notebook)
    file = str(ROOT / "tests/claims.py")
    claims = f"import runpy; runpy.run_path({file!r})['check_claims']({number!r}, globals())"
    notebook.cells += [
        new_code_cell("" if "DECODING_MODEL" in os.environ else claims),
        new_code_cell((ROOT / "tools/explorer_driver.py").read_text(encoding="utf-8")),
        new_code_cell("await drive_explorers()"),
        explorer,
    ]
    execute(notebook, tmp_path)
    assert all("Passed. " in text_of(cell) for cell in exercises.values())
    assert ("Running your" in text_of(explorer)) == (number != "08")
    for cell, before in zip(notebook.cells, stored):
        assert "the course's" not in text_of(cell)
        varies = cell.metadata.get("tags") or cell in exercises.values() or "Explorer" in before
        assert varies or "DECODING_MODEL" in os.environ or text_of(cell) == before


@pytest.mark.parametrize("number", [number for number in LESSONS if number != "08"])
def test_lesson_runs_to_its_end_on_wrong_answers(number, tmp_path):
    """In Chinese, so that both editions are run."""
    notebook = nbformat.read(LESSONS[number].parent / "zh" / LESSONS[number].name, 4)
    stored = [text_of(cell) for cell in notebook.cells]
    builds = answer(notebook, lambda name: EXERCISES[name].usable and EXERCISES[name].bug)
    notebook.cells.append(explorer := explorer_cell(notebook))
    execute(notebook, tmp_path)
    assert builds and all(text_of(cell).startswith("不对。") for cell in builds.values())
    assert "你的" in text_of(explorer) and "failed" not in text_of(explorer)
    assert any(
        text_of(cell) != before and cell not in builds.values() and "Explorer" not in before
        for cell, before in zip(notebook.cells, stored)
    )


@pytest.mark.parametrize("number", LESSONS)
def test_the_transformers_cell_runs_by_itself(number):
    cells = nbformat.read(LESSONS[number], 4).cells
    (code,) = [
        c.source for c in cells if c.cell_type == "code" and "from_pretrained" in c.source
    ]
    assert "decoding_lib" not in code
    exec(code, {"MODEL_FILES": locate(re.search(r'"MODEL_FILES", "(.+)"', code)[1])})


@pytest.mark.parametrize("number", LESSONS)
def test_with_no_model_the_toy_half_runs_and_the_rest_says_what_to_do(
    number, tmp_path, monkeypatch
):
    monkeypatch.setenv("DECODING_MODEL", "course/absent")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    notebook = nbformat.read(LESSONS[number], 4)
    first_real = next(i for i, c in enumerate(notebook.cells) if "dl.load_model(" in c.source)
    del notebook.cells[first_real + 1 :]
    NotebookClient(
        notebook, allow_errors=True, resources={"metadata": {"path": tmp_path}}
    ).execute()
    errors = [
        (i, o.evalue)
        for i, c in enumerate(notebook.cells)
        for o in c.get("outputs", [])
        if "evalue" in o
    ]
    assert [place for place, _ in errors] == [first_real] and first_real > 5
    assert "decoding-course download" in errors[0][1]
