"""The learner's folder: a first start, coming back, and upgrading what the first release made.

first_release.tar.xz holds the notebooks of commit f056a0b, as its `start` copied them.
"""

import os
import sys
import tarfile

import nbformat
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_markdown_cell

from decoding_lib.course import folder as lessons
from decoding_lib.course import saving
from decoding_lib.course.cli import main
from decoding_lib.course.merging import first_release
from tests.helpers import ROOT

EDITIONS = ["", "zh/"]
TOP_K = "05_top_k.ipynb"
ANSWER = """def k_for_mass(probs, mass):
    return int((probs.sort(descending=True)[0].cumsum(0) < mass).sum()) + 1  # 我的答案
"""


@pytest.fixture
def old(tmp_path):
    with tarfile.open(ROOT / "tests/first_release.tar.xz") as archive:
        archive.extractall(tmp_path / "old", filter="data")
    return tmp_path / "old"


@pytest.fixture
def start(capsys):
    def run(folder):
        assert main(["start", str(folder), "--no-launch"]) == 0
        return capsys.readouterr().out

    return run


def state(folder):
    return {
        str(f.relative_to(folder)): f.read_bytes() for f in folder.rglob("*") if f.is_file()
    }


def sources(path):
    return [(cell.cell_type, cell.source) for cell in nbformat.read(path, 4).cells]


def edit(path, *changes):
    """Each change is (text in a cell, what replaces that text, or a cell to put after it)."""
    notebook = nbformat.read(path, 4)
    for text, new in changes:
        (place,) = [
            i
            for i, c in enumerate(notebook.cells)
            if c.cell_type == "code" and text in c.source
        ]
        if isinstance(new, str):
            notebook.cells[place].source = notebook.cells[place].source.replace(text, new)
        else:
            notebook.cells.insert(place + 1, new)
    nbformat.write(notebook, path)


def run_in_pretence(path):
    notebook = nbformat.read(path, 4)
    cell = [each for each in notebook.cells if each.cell_type == "code"][1]
    cell.execution_count, cell.outputs = 77, [nbformat.v4.new_output("stream", text="mine")]
    notebook.cells.append(new_code_cell(""))  # as Shift+Enter on the last cell leaves
    nbformat.write(notebook, path)


def work_on_top_k(path):
    edit(
        path,
        ("def k_for_mass(probs, mass):\n    raise NotImplementedError\n", ANSWER),
        (
            "def top_k_probs(probs, k):\n    raise NotImplementedError",
            "def top_k_probs(probs, k): 1 / 0",
        ),
        ("logits[ids[k:]] = -torch.inf", "pass  # my attempt"),
        (
            "kept = dict(",
            new_markdown_cell(
                "My note ![](attachment:a.png)", attachments={"a.png": {"image/png": "AA=="}}
            ),
        ),
        (
            "five = [",
            new_code_cell(
                "from decoding_lib.trace import Step as S, Beam\n%time\n"
                "require(k=1)\nx: Tensor = S\nprint('mine:', write(DREAM).text)"
            ),
        ),
        ("ten = [", new_code_cell("descending(logits)  # gone")),
        ("result = write(", new_code_cell("broken already(")),
    )


def test_a_first_start_gives_clean_copies_and_a_second_is_quiet(tmp_path, start):
    assert "30 copied" in start(tmp_path)
    for path in lessons.notebooks_in(tmp_path):
        nbformat.validate(notebook := nbformat.read(path, 4))
        code = [cell for cell in notebook.cells if cell.cell_type == "code"]
        assert not any(c.outputs or c.execution_count or "pip" in c.source for c in code)
        committed = sources(ROOT / "notebooks" / path.relative_to(tmp_path))
        assert sources(path) == committed[:2] + committed[3:]
    edit(tmp_path / TOP_K, ("kept = dict(", new_code_cell("mine")))
    (tmp_path / "my_prompts.txt").write_text("mine")
    before = state(tmp_path)
    assert start(tmp_path) == "" and state(tmp_path) == before
    (tmp_path / "04_temperature.ipynb").unlink()
    assert "1 copied" in start(tmp_path) and state(tmp_path) == before


@pytest.mark.parametrize(
    "content", [b"my work", b"", b"[1]", b"{}", b'{"cells": [], "metadata": {}}']
)
def test_a_file_that_is_no_lesson_is_left_alone(tmp_path, start, content):
    for name in [TOP_K, "notes.ipynb"]:
        (tmp_path / name).write_bytes(content)
    said = start(tmp_path)
    assert f"cannot be read as a lesson: {TOP_K}." in said and "notes" not in said
    assert (tmp_path / TOP_K).read_bytes() == (tmp_path / "notes.ipynb").read_bytes() == content


def test_start_explains_a_folder_that_will_not_do(tmp_path, capsys):
    (tmp_path / "taken").write_text("mine")
    for folder in [tmp_path / "taken", ROOT / "notebooks"]:
        assert main(["start", str(folder), "--no-launch"]) == 1
        assert folder.name in capsys.readouterr().err
    assert (tmp_path / "taken").read_text() == "mine"


def test_lessons_that_were_untouched_or_only_run_become_the_current_ones(old, tmp_path, start):
    run_in_pretence(old / "zh" / TOP_K)
    assert start(old).splitlines() == [f"The lessons are in {old}: 4 copied and 26 upgraded."]
    start(tmp_path / "fresh")
    assert state(old).keys() == state(tmp_path / "fresh").keys()
    for path in lessons.notebooks_in(old):
        assert sources(path) == sources(tmp_path / "fresh" / path.relative_to(old))
    assert lessons.last_worked_on(old, None) == f"zh/{TOP_K}"


@pytest.mark.parametrize("ids", [True, False])
@pytest.mark.parametrize("edition", EDITIONS)
def test_work_is_kept_and_carried_over(old, start, edition, ids):
    work_on_top_k(path := old / edition / TOP_K)
    if not ids:  # as an editor that writes an older version of the format saves it
        notebook = nbformat.read(path, 4)
        notebook.nbformat_minor, notebook.metadata = 0, {}
        for cell in notebook.cells:
            del cell["id"]
        nbformat.write(notebook, path)
    theirs = path.read_bytes()
    said = start(old).splitlines()
    assert len(said) == 2 and TOP_K in said[1] and "before-upgrade" in said[1]
    assert state(old / "before-upgrade") == {str(path.relative_to(old)): theirs}

    nbformat.validate(notebook := nbformat.read(path, 4))
    cells = sources(path)

    def find(text):
        (place,) = [i for i, (_, source) in enumerate(cells) if text in source]
        return place

    assert cells[find("# 我的答案")][1].startswith(ANSWER + "\n\nverdict = check(k_for_mass)")
    assert "check(top_k_probs)" in cells[find("1 / 0")][1]
    assert (
        find("My note") == find("kept = dict(") + 1
        and notebook.cells[find("My note")].attachments
    )
    assert find("five, hot = ") < find("mine:") < find("ten = [")
    assert [cells[find(text)][0] for text in ["# gone", "# my attempt"]] == ["raw", "raw"]
    assert find("before-upgrade") == len(cells) - 3 and ("先前" in cells[-3][1]) == bool(
        edition
    )

    before = state(old)
    assert start(old) == "" and state(old) == before


@pytest.mark.slow
@pytest.mark.parametrize("edition", EDITIONS)
def test_an_upgraded_lesson_runs_to_its_end(old, start, edition):
    work_on_top_k(old / edition / TOP_K)
    start(old)
    notebook = NotebookClient(nbformat.read(old / edition / TOP_K, 4), timeout=900).execute()
    outputs = {
        cell.source: str(cell.outputs) for cell in notebook.cells if cell.cell_type == "code"
    }
    assert [source for source, output in outputs.items() if "'ename'" in output] == [
        "broken already("
    ]
    passed = "通过。" if edition else "Passed."
    assert all(any(text in each for each in outputs.values()) for text in ["mine: ", passed])


@pytest.mark.slow
def test_no_edit_to_any_cell_of_any_lesson_is_dropped(old, start):
    counts = {}
    for path in lessons.notebooks_in(old):
        notebook = nbformat.read(path, 4)
        for i, cell in enumerate(notebook.cells):
            cell.source = [
                f"# edit {i}.\n{cell.source}",
                f"{cell.source}\n# edit {i}.",
                cell.source,
            ][i % 3]
        counts[path] = [i for i in range(len(notebook.cells)) if i % 3 < 2]
        nbformat.write(notebook, path)
    start(old)
    for path, edited in counts.items():
        nbformat.validate(nbformat.read(path, 4))
        text = "".join(source for _, source in sources(path))
        assert all(f"# edit {i}." in text for i in edited) and "Run All Above" in text, path


def test_a_renamed_lesson_is_upgraded_and_a_backup_is_never_overwritten(old, start):
    work_on_top_k(old / TOP_K)
    (old / TOP_K).rename(old / "my top-k.ipynb")
    (old / "before-upgrade").mkdir()
    (old / "before-upgrade/my top-k.ipynb").write_text("older still")
    theirs = (old / "my top-k.ipynb").read_bytes()
    start(old)
    assert state(old / "before-upgrade") == {
        "my top-k.ipynb": b"older still",
        "my top-k (2).ipynb": theirs,
    }
    assert "yours_or_ours" in str(sources(old / "my top-k.ipynb")) and (old / TOP_K).exists()


def test_a_build_step_survives_the_next_release(tmp_path, start, monkeypatch):
    start(tmp_path / "mine")
    edit(
        tmp_path / "mine" / TOP_K,
        ("def top_k(logits, k):\n    raise NotImplementedError", "def top_k(logits, k): pass"),
    )
    later = nbformat.read(ROOT / "notebooks" / TOP_K, 4)
    later.cells.insert(3, new_markdown_cell("A new paragraph."))
    (tmp_path / "next").mkdir()
    nbformat.write(later, tmp_path / "next" / TOP_K)
    monkeypatch.setattr(lessons, "NOTEBOOKS", tmp_path / "next")
    assert "1 upgraded" in start(tmp_path / "mine")
    text = "".join(source for _, source in sources(tmp_path / "mine" / TOP_K))
    assert "A new paragraph." in text and "k): pass\n\n\ntop_k = yours_or_ours(top_k)" in text


@pytest.mark.slow
def test_an_interrupt_at_any_line_loses_nothing(old, tmp_path):
    work_on_top_k(old / TOP_K)
    theirs, finished = (old / TOP_K).read_bytes(), []

    def upgrade(folder, lines):
        def trace(frame, event, _):
            nonlocal lines
            if frame.f_code.co_filename not in (lessons.__file__, saving.__file__):
                return None
            lines -= event == "line" and frame.f_code.co_name not in (
                "working_copy",
                "<listcomp>",
            )
            if lines < 0:
                raise KeyboardInterrupt
            return trace

        sys.settrace(trace)
        try:
            return lessons.upgrade(folder / TOP_K, folder)
        except KeyboardInterrupt:
            return None
        finally:
            sys.settrace(None)

    for lines in range(1000):
        (folder := tmp_path / str(lines)).mkdir()
        (folder / TOP_K).write_bytes(theirs)
        if upgrade(folder, lines):
            break
        assert theirs in [
            data for name, data in state(folder).items() if name.endswith(".ipynb")
        ]
        lessons.upgrade(folder / TOP_K, folder)
        assert state(folder / "before-upgrade") == {TOP_K: theirs} and len(state(folder)) == 2
        finished.append(sources(folder / TOP_K))
    assert len(finished) > 30 and all(each == sources(folder / TOP_K) for each in finished)


def test_every_moved_name_can_be_imported():
    for line in first_release()["moved"].values():
        exec(line)


def test_the_lesson_last_worked_on_is_found(tmp_path, start):
    start(tmp_path)
    assert lessons.last_worked_on(tmp_path, None) == "00_next_token.ipynb"
    run_in_pretence(tmp_path / TOP_K)
    edit(tmp_path / "02_greedy_search.ipynb", ("tree.table", "1"))
    for age, name in [(100, TOP_K), (200, "02_greedy_search.ipynb")]:
        os.utime(tmp_path / name, (1e9 - age, 1e9 - age))
    assert lessons.last_worked_on(tmp_path, None) == TOP_K
    assert lessons.last_worked_on(tmp_path, "zh") == "zh/00_next_token.ipynb"
    (tmp_path / TOP_K).unlink()
    assert lessons.last_worked_on(tmp_path, "en") == "02_greedy_search.ipynb"


def test_settings_are_kept_and_a_cell_cannot_overwrite_the_lessons_new_names(old, start):
    edit(
        path := old / "02_greedy_search.ipynb",
        ('"openai-community/gpt2"', '"distilbert/distilgpt2"'),
        ("tree.table", new_code_cell("def greedy_search(text): pass")),
        ("looping = dl.run", new_code_cell("%time dl.run(greedy, model, 'Hi')")),
    )
    start(old)
    cells = sources(path)
    assert '"distilbert/distilgpt2"' in cells[2][1] and "yours_or_ours" in cells[2][1]
    assert ("raw", "def greedy_search(text): pass") in cells
    assert (
        "code",
        "from decoding_lib.strategies import greedy\n%time dl.run(greedy, model, 'Hi')",
    ) in cells
