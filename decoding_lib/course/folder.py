"""The learner's folder of lessons: filling it, upgrading it, and finding their place in it."""

import filecmp
import json
import os
import shutil
from itertools import count
from pathlib import Path
from typing import Any

import nbformat

from decoding_lib.course.merging import Notebook, as_given, digest, first_format, merge, summary
from decoding_lib.course.saving import copy_whole, replacing
from decoding_lib.language import tr
from decoding_lib.paths import DATA, NOTEBOOKS

FORMAT = 2
BACKUPS = "before-upgrade"


def notebooks_in(folder: Path) -> list[Path]:
    return sorted([*folder.glob("[!.]*.ipynb"), *folder.glob("zh/[!.]*.ipynb")])


def read(path: Path) -> Notebook | None:
    try:
        notebook = nbformat.v4.to_notebook(json.loads(path.read_bytes()))
        summary(notebook), notebook.metadata  # noqa: B018 (these fail for any other JSON)
        return notebook
    except (OSError, ValueError, AttributeError, TypeError):
        return None


def working_copy(lesson: str) -> Notebook:
    """No outputs and no install lines, and a note of the cells as they were given."""
    notebook = nbformat.read(NOTEBOOKS / lesson, 4)
    notebook.cells = [c for c in notebook.cells if "install" not in c.metadata.get("tags", [])]
    for cell in notebook.cells:
        cell.metadata.pop("tags", None)
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
    del notebook.metadata["built_from"], notebook.metadata["outputs"]
    notebook.metadata["course"] = as_given(notebook, lesson, FORMAT)
    return notebook


def write(notebook: Notebook, path: Path) -> None:
    with replacing(path) as unfinished:
        unfinished.write_bytes((nbformat.writes(notebook) + "\n").encode())
        if path.exists():  # its date says which lesson was worked on last
            shutil.copystat(path, unfinished)


def back_up(path: Path, folder: Path) -> None:
    """Keep the file as it is, under a name that holds nothing else."""
    usual = folder / BACKUPS / path.relative_to(folder)
    names = (usual.with_stem(f"{usual.stem} ({n})") if n > 1 else usual for n in count(1))
    target = next(n for n in names if not os.path.lexists(n) or filecmp.cmp(n, path, False))
    with replacing(target) as unfinished:
        shutil.copy2(path, unfinished)


def was_run(notebook: Notebook, given: dict[str, Any]) -> bool:
    if given["format"] == 1:  # it came with outputs, and with a digest of them
        outputs = [cell.get("outputs") for cell in notebook.cells if cell.cell_type == "code"]
        return digest(json.dumps(outputs, sort_keys=True)) != notebook.metadata.get("outputs")
    return given.get("worked") or any(cell.get("execution_count") for cell in notebook.cells)


def upgrade(path: Path, folder: Path) -> str:
    """Bring one notebook up to date. Returns what became of it, or "" if it needed nothing."""
    place, old = path.relative_to(folder).as_posix(), read(path)
    given = old and (old.metadata.get("course") or first_format(old, place))
    if not old or not given:
        return "unknown" if (NOTEBOOKS / place).exists() else ""
    if given["format"] > FORMAT or not (NOTEBOOKS / given["lesson"]).exists():
        return ""  # a later release made it
    new = working_copy(given["lesson"])
    if given["cells"] == new.metadata.course["cells"]:
        return ""
    if changed := summary(old) != given["cells"]:
        merge(old, given, new)
        back_up(path, folder)
    new.metadata.course["worked"] = changed or was_run(old, given)
    write(new, path)
    return "carried" if changed else "replaced"


def prepare(folder: Path) -> list[str]:
    """Upgrade the lessons that are there, and copy those that are not. Returns what to say."""
    if folder == NOTEBOOKS:
        raise ValueError(
            tr("{folder} holds the course's own copies. Choose another folder.", folder=folder)
        )
    outcomes = {path: upgrade(path, folder) for path in notebooks_in(folder)}
    lessons = [path.relative_to(NOTEBOOKS).as_posix() for path in notebooks_in(NOTEBOOKS)]
    missing = [lesson for lesson in lessons if not os.path.lexists(folder / lesson)]
    for lesson in missing:
        write(working_copy(lesson), folder / lesson)
    if not os.path.lexists(folder / "my_prompts.txt"):
        copy_whole(DATA / "prompts.txt", folder / "my_prompts.txt")

    def named(outcome: str) -> list[str]:
        return [str(path.relative_to(folder)) for path in outcomes if outcomes[path] == outcome]

    carried, unknown = named("carried"), named("unknown")
    upgraded = len(named("replaced") + carried)
    done = {
        tr("{count} copied", count=len(missing)): missing,
        tr("{count} upgraded", count=upgraded): upgraded,
    }
    counts = tr(" and ").join(what for what, applies in done.items() if applies)
    lines = {
        tr("The lessons are in {folder}: {counts}.", folder=folder, counts=counts): counts,
        tr(
            "You had changed {files}. What you wrote is in its place, or at the end. "
            "The old files are in {backups}/, unchanged.",
            files=", ".join(carried),
            backups=BACKUPS,
        ): carried,
        tr(
            "Left alone, as it cannot be read as a lesson: {files}. "
            "Rename it to get the course's copy.",
            files=", ".join(unknown),
        ): unknown,
    }
    return [line for line, applies in lines.items() if applies]


def last_worked_on(folder: Path, language: str | None) -> str:
    """The lesson that was saved last, in either edition or in that language's, else the first."""
    for path in sorted(notebooks_in(folder), key=lambda path: -path.lstat().st_mtime):
        notebook = read(path)
        given = notebook and notebook.metadata.get("course")
        edition = "en" if path.parent == folder else "zh"
        worked = given and (was_run(notebook, given) or summary(notebook) != given["cells"])
        if worked and language in (None, edition):
            return path.relative_to(folder).as_posix()
    return "zh/" * (language == "zh") + "00_next_token.ipynb"
