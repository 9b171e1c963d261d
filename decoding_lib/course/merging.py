"""Carry a learner's work from the lesson that they were given into the current one."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher, get_close_matches
from functools import cache
from typing import Any, NamedTuple, TypeAlias

from nbformat import v4

from decoding_lib.course.old_code import (
    Recipes,
    outside_imports,
    repaired,
    settings_in,
)
from decoding_lib.exercises.names import defined_by, needed_by
from decoding_lib.paths import DATA

Notebook: TypeAlias = Any
Cell: TypeAlias = Any
CHECKING = re.compile(r"^(?:\w+ = )?(?:check|yours_or_ours)\((\w+)\)", re.M)
LEFT_OVER = [  # in English and in Chinese
    "## From your earlier copy\n\nThis lesson has changed. These cells of yours have no place in "
    "it now, or use a name that is gone or has another meaning. Their code is kept as plain text, "
    "so that it does not run. Your whole earlier copy is in the folder `before-upgrade`.",
    "## 来自你先前的副本\n\n本课已经更新。你的这些单元格在其中没有位置了，"
    "或者用到的名字已经不存在、另有含义。其中的代码以纯文本保留，不会被运行。"
    "你先前的完整副本在文件夹 `before-upgrade` 里。",
]


class Work(NamedTuple):
    cell: Cell  # the learner's
    place: int | None  # in the current lesson, if it has one
    replaces: bool  # the cell at that place, or else goes before it
    source: str


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def parts(cell: Cell) -> tuple[str, str, str]:
    """(the exercise's name, the answer, the lines that check it). Other cells have no name."""
    if cell.cell_type == "code" and (call := CHECKING.search(cell.source)):
        return call[1], cell.source[: call.start()], cell.source[call.start() :]
    return "", cell.source, ""


def summary(notebook: Notebook) -> list[list[str]]:
    """[name, digest, digest] for the parts of each cell: enough to tell later what was changed."""
    cells = (parts(cell) for cell in notebook.cells if cell.source.strip())
    return [
        [name, digest(answer.strip()), digest(rest.strip())] for name, answer, rest in cells
    ]


def as_given(notebook: Notebook, lesson: str, format: int) -> dict[str, Any]:
    ids = [cell.id for cell in notebook.cells]
    return {"format": format, "lesson": lesson, "cells": summary(notebook), "ids": ids}


@cache
def first_release() -> dict[str, Any]:
    """Its notebooks hold no note of how they were given, so we keep those, and its names."""
    return json.loads((DATA / "first_release.json").read_bytes())


def first_format(notebook: Notebook, place: str) -> dict[str, Any] | None:
    """Which lesson of the first release this is, whatever the file is now called."""
    cells = summary(notebook)

    def shared(given: dict[str, Any]) -> int:
        return sum(cell in given["cells"] for cell in cells)

    given = max(first_release()["lessons"], key=lambda g: (shared(g), g["lesson"] == place))
    # Notes that merely quote a few of a lesson's cells are not that lesson.
    enough = 3 if given["lesson"] == place else len(given["cells"]) * 3 // 4
    return given if shared(given) >= enough else None


def pair_up(ours: list[list[str]], others: list[list[str]]) -> dict[int, int]:
    """{a cell's position: that of the same cell, or the same exercise, among the others}"""
    a, b = ([name or text for name, text, _ in cells] for cells in (ours, others))
    blocks = SequenceMatcher(None, a, b, autojunk=False).get_matching_blocks()
    return {i + step: j + step for i, j, size in blocks for step in range(size)}


def reworded(cell: Cell, new: Notebook) -> int | None:
    """The place of a code cell that is much the same, as when its labels have been translated."""
    code = {
        c.source: i for i, c in enumerate(new.cells) if c.cell_type == cell.cell_type == "code"
    }
    return next((code[text] for text in get_close_matches(cell.source, code, 1, 0.85)), None)


def sort_out(old: Notebook, given: dict[str, Any], new: Notebook) -> Iterator[Work]:
    """Each cell that the learner changed or added, and where it belongs now."""
    theirs, first, current = summary(old), given["cells"], summary(new)
    cells = [cell for cell in old.cells if cell.source.strip()]
    was = {
        i: given["ids"].index(c.id) for i, c in enumerate(cells) if c.get("id") in given["ids"]
    }
    # Some editors drop the ids. There the text has to tell which cell is which.
    was |= {i: j for i, j in pair_up(theirs, first).items() if j not in was.values()}
    becomes, homes = pair_up(first, current), {c[0]: i for i, c in enumerate(current) if c[0]}
    twins = {was[i]: reworded(cells[i], new) for i in was if was[i] not in becomes}
    near = becomes | {j: place for j, place in twins.items() if place is not None}
    previous = -1
    for i, cell in enumerate(cells):
        previous, (name, answer, checking) = was.get(i, previous), theirs[i]
        if i not in was:  # added: it follows what it followed, or else all that replaced that
            later = (near[j] for j in range(previous + 1, len(first)) if j in near)
            place = near[previous] + 1 if previous in near else next(later, len(current))
            if theirs[i] not in current or theirs[i] in first:
                yield Work(
                    cell, None if name and name not in homes else place, False, cell.source
                )
        elif theirs[i] != first[previous] and theirs[i] not in current:
            exercise, stub, usual_checking = first[previous]
            home = homes.get(exercise, becomes.get(previous))
            if not exercise or home is None:
                yield Work(cell, home, True, cell.source)
                continue
            if answer != stub:
                text = parts(cell)[1] if name else f"{cell.source}\n\n"
                yield Work(cell, home, True, text + parts(new.cells[home])[2])
            if name and checking != usual_checking:
                yield Work(cell, None, False, cell.source)


def names_in(cells: list[Cell], find: Callable[[str], set[str]] = defined_by) -> set[str]:
    return set().union(*(find(cell.source) for cell in cells if cell.cell_type == "code"))


def merge(old: Notebook, given: dict[str, Any], new: Notebook) -> None:
    """Put the learner's answers and cells into `new`."""
    code = [cell.source for cell in old.cells if cell.cell_type == "code"]
    moved, changed = first_release()["moved"], given.get("changed", {})  # in meaning
    recipes = (
        moved | {k: v for each in code for k, v in outside_imports(each).items()} | changed
    )
    work, left_over = list(sort_out(old, given, new)), []
    cells: list[Cell] = []
    carry_settings([each.cell for each in work if each.replaces and each.place is None], new)
    added = [each.cell for each in work if not each.replaces]
    fresh = (
        names_in(new.cells) - names_in([c for c in old.cells if c not in added]) - {*recipes}
    )
    for place in range(len(new.cells) + 1):
        standing = new.cells[place : place + 1]
        for each in sorted((w for w in work if w.place == place), key=lambda w: w.replaces):
            lost = names_in(old.cells) - names_in(cells) | {*changed}
            cell = carried(each, lost, recipes, moved)
            # An added cell must not overwrite a name that the lesson has gained, and still needs.
            in_use = (
                fresh & names_in(new.cells[:place]) & names_in(new.cells[place:], needed_by)
            )
            if cell is None or (not each.replaces and names_in([cell]) & in_use):
                left_over.append(each.cell)
            elif each.replaces:
                cell.id, standing = standing[0].id, [cell]
            else:
                cells.append(cell)
        cells += standing
    left_over += [each.cell for each in work if each.place is None]
    if left_over:
        cells.append(v4.new_markdown_cell(LEFT_OVER[given["lesson"].startswith("zh/")]))
    for cell in old.cells:
        if any(cell is each for each in left_over):
            cells.append(copy_of(cell, cell.source, cell.cell_type.replace("code", "raw")))
    new.cells = cells


def carry_settings(edited: list[Cell], new: Notebook) -> None:
    """From cells that have no place now, keep choices such as MODEL, or a prompt with a name."""
    sources = (cell.source for cell in edited if cell.cell_type == "code")
    theirs = {name: text for source in sources for name, text in settings_in(source).items()}
    for cell in (cell for cell in new.cells if cell.cell_type == "code"):
        for name, statement in settings_in(cell.source).items():
            cell.source = cell.source.replace(statement, theirs.get(name, statement), 1)


def carried(work: Work, lost: set[str], recipes: Recipes, moved: Recipes) -> Cell | None:
    if work.cell.cell_type != "code":
        return copy_of(work.cell, work.source, work.cell.cell_type)
    if (source := repaired(work.source, lost, recipes, moved)) is None:
        return None
    cell = copy_of(work.cell, source, "code")
    # Jupyter's own sign for "go on, even if this cell fails".
    cell.metadata["tags"] = sorted({*cell.metadata.get("tags", []), "raises-exception"})
    return cell


def copy_of(cell: Cell, source: str, kind: str) -> Cell:
    """With a new id and no outputs."""
    pictures = {key: cell[key] for key in ["attachments"] if key in cell}
    metadata = {
        key: value for key, value in cell.get("metadata", {}).items() if key != "trusted"
    }
    return getattr(v4, f"new_{kind}_cell")(source, metadata=metadata, **pictures)
