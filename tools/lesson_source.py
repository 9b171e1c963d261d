"""Turn a lesson's source into the cells of its English and Chinese notebooks."""

import re
import textwrap
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import jupytext
from nbformat import v4

from decoding_lib.course.merging import digest
from decoding_lib.exercises.exercise import all_exercises
from decoding_lib.exercises.source import plain_source
from tools.code_translation import Translator, without_notes
from tools.slides import in_sections

INSTALL = """\
import glob, importlib.util, subprocess, sys

# Where the library is missing, as on Colab, install it and change nothing else.
PIP = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
if not importlib.util.find_spec("decoding_lib"):
    SOURCE = "{source}"  # "git+" and the course's git URL; or else upload its .whl file
    source = SOURCE or max(glob.glob("decoding_course-*.whl"), default=None)
    assert source, "Set SOURCE in this cell, or upload the course's .whl file. Then run it."
    subprocess.check_call([*PIP, source])
{extras}
"""
INSTALL_IN_CHINESE = {
    "Where the library is missing, as on Colab, install it and change nothing else.": (
        "如果缺少本课程的库（例如在 Colab 上），就安装它，其余一概不动。"
    ),
    """"git+" and the course's git URL; or else upload its .whl file""": (
        '"git+" 加上课程的 git 地址；或者上传它的 .whl 文件'
    ),
    "Set SOURCE in this cell, or upload the course's .whl file. Then run it.": (
        "请在本单元格里填写 SOURCE，或上传课程的 .whl 文件，然后再运行。"
    ),
}
INSTALL_EXTRA = """\
if not importlib.util.find_spec("{0}"):
    subprocess.check_call([*PIP, "{0}"])
"""


class SourceError(Exception):
    pass


def solution_of(name: str) -> str:
    """An exercise's solution, or a library function such as strategies.beam.can_stop."""
    module, _, function = name.rpartition(".")
    if module:
        return plain_source(getattr(import_module(f"decoding_lib.{module}"), function))
    return plain_source(all_exercises()[name].solution)


def expand_prose(text: str, translate: Callable[[str], str]) -> str:
    """Fold each `??? Summary` with the indented lines below it, and fill in `{{solution name}}`."""

    def fold(match: re.Match[str]) -> str:
        inside = textwrap.dedent(match[2]).strip()
        return f"<details><summary>{match[1]}</summary>\n\n{inside}\n\n</details>\n\n"

    def solution(match: re.Match[str]) -> str:
        return f"```python\n{translate(solution_of(match[1]))}\n```"

    text = re.sub(r"^\?\?\? (.+)\n((?:(?:    .*)?\n)+)", fold, text + "\n", flags=re.M)
    return re.sub(r"\{\{solution ([\w.]+)\}\}", solution, text).strip()


def skipped(cell: Any) -> Any:
    cell.metadata["slideshow"] = {"slide_type": "skip"}
    return cell


def install_cell(needs: list[str], repository: str, language: str) -> Any:
    """The learner's own copy, which `start` makes, leaves this out."""
    extras = "".join(
        INSTALL_EXTRA.format(name) for name in needs + ["babel"] * (language == "zh")
    )
    code = INSTALL.format(source=f"git+{repository}" * bool(repository), extras=extras)
    for english, chinese in INSTALL_IN_CHINESE.items() if language == "zh" else []:
        code = code.replace(english, chinese)
    return skipped(v4.new_code_cell(code.strip(), metadata={"tags": ["install"]}))


def code_cell(cell: Any, translate: Callable[[str], str]) -> Any:
    tags, code = cell.metadata.get("tags", []), without_notes(cell.source)
    if "bug" in cell.metadata:
        name = cell.metadata["bug"]
        code = f"{all_exercises()[name].bug}\n\n\n{code}"
    if "include" in cell.metadata:
        code = "\n\n\n".join([*map(solution_of, cell.metadata["include"]), code]).strip()
    kept = [tag for tag in tags if tag.startswith("nbval")]
    return v4.new_code_cell(translate(code), metadata={"tags": kept} if kept else {})


def read_cells(path: Path, language: str, repository: str) -> list[Any]:
    """A translation is the markdown cell after its English one, marked zh="that cell's digest"."""
    cells = jupytext.read(path, fmt="py:percent").cells
    translator = Translator([cell.source for cell in cells if cell.cell_type == "code"])
    translate: Callable[[str], str] = translator if language == "zh" else str
    built, problems = [], []
    for cell, following in zip(cells, [*cells[1:], None]):
        if cell.cell_type == "code":
            made = code_cell(cell, translate)
            if "setup" in cell.metadata.get("tags", []):
                built.append(install_cell(cell.metadata.get("needs", []), repository, language))
                skipped(made).source += '\ndl.set_language("zh")' * (language == "zh")
            built.append(made)
        elif "zh" not in cell.metadata:
            if language == "zh":
                stamp, where = digest(cell.source), repr(cell.source[:50])
                if following is None or "zh" not in following.metadata or not following.source:
                    problems.append(f'{where}: add its translation, marked zh="{stamp}".')
                    continue
                if following.metadata["zh"] != stamp:
                    problems.append(
                        f'{where}: changed. Update the translation, then set zh="{stamp}".'
                    )
                cell = following
            built += map(
                v4.new_markdown_cell, in_sections(expand_prose(cell.source, translate))
            )
    if problems := problems + translator.faults() * (language == "zh"):
        raise SourceError("\n".join(f"{path.name}: {problem}" for problem in problems))
    return built
