"""Build notebooks/*.ipynb and notebooks/zh/*.ipynb from notebooks/src/*.py.

An edition of a lesson is executed when its code has changed.
"""

import argparse
import copy
import json
import re
import sys
import time
import tomllib
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient
from nbformat import v4

from decoding_lib.course.jupyter.still_pictures import WIDGET_VIEW
from decoding_lib.course.merging import digest
from tools import catalogue
from tools.lesson_source import SourceError, read_cells, skipped
from tools.slides import add_slide_types

ROOT = Path(__file__).resolve().parent.parent
MAX_BYTES = 600_000
COMING_BACK = {
    "en": "*Coming back to this lesson? It has forgotten its variables. Click the cell where you "
    "stopped, and choose* **Run ▸ Run All Above Selected Cell** *(on Colab: Run before).*",
    "zh": "*回来接着学？本课的变量已经丢失。点击你上次停下的单元格，再选择菜单* "
    "**运行 ▸ 运行选中单元格上方的所有单元格** "
    "*（Run ▸ Run All Above Selected Cell；在 Colab 上是 Run before）。*",
}
LEAVING = {
    "en": "Done for now? Save this lesson, and close it with the **×** on its tab in JupyterLab. "
    "That gives back its 1 to 2 GB of memory.",
    "zh": "先学到这里？请保存本课，再点击 JupyterLab 中本课标签上的 **×** 关闭它。"
    "这样它占用的 1 到 2 GB 内存就会释放。",
}
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def repository_setting() -> str:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    return project["tool"]["decoding-course"]["repository"]


def target(source: Path, language: str) -> Path:
    folder = source.parent.parent
    return (folder / "zh" if language == "zh" else folder) / f"{source.stem}.ipynb"


def links(source: Path, language: str, repository: str) -> tuple[str, str]:
    """The line under the title, and the last line."""
    name, chinese = f"{source.stem}.ipynb", language == "zh"
    top = f"[English](../{name})" if chinese else f"[中文版](zh/{name})"
    if github := re.fullmatch(r"https://github\.com/(.+?)(?:\.git)?/?", repository):
        colab = "https://colab.research.google.com"
        address = f"{colab}/github/{github[1]}/blob/main/notebooks/{'zh/' * chinese}{name}"
        top += f" · [![Open in Colab]({colab}/assets/colab-badge.svg)]({address})"
    lessons = sorted(source.parent.glob("[0-9]*.py"))
    place = lessons.index(source)
    neighbours = [
        ("← {}", lessons[max(0, place - 1) : place]),
        ("{} →", lessons[place + 1 : place + 2]),
    ]
    bottom = [
        f"[{form.format(title(other, language))}]({other.stem}.ipynb)"
        for form, found in neighbours
        for other in found
    ]
    return top, " | ".join(bottom)


def title(source: Path, language: str) -> str:
    titles = re.findall(r"^# # (.+)", source.read_text(encoding="utf-8"), re.M)
    return titles[-1 if language == "zh" else 0]


def fingerprint(notebook: Any) -> str:
    return digest("\0".join(cell.source for cell in notebook.cells))


def outputs_fingerprint(notebook: Any) -> str:
    return digest(json.dumps([cell.outputs for cell in code_cells(notebook)], sort_keys=True))


def is_reusable(built: Any, fresh: Any) -> bool:
    """Has it the same code, and still the outputs that the builder gave it?"""
    code = [[cell.source for cell in code_cells(notebook)] for notebook in (built, fresh)]
    return code[0] == code[1] and built.metadata.get("outputs") == outputs_fingerprint(built)


def assemble(source: Path, language: str, repository: str) -> Any:
    cells = read_cells(source, language, repository)
    top, bottom = links(source, language, repository)
    cells.insert(1, skipped(v4.new_markdown_cell(f"{top}\n\n{COMING_BACK[language]}")))
    cells.append(skipped(v4.new_markdown_cell(f"---\n\n{LEAVING[language]}\n\n{bottom}")))
    add_slide_types(cells)
    seen: list[str] = []
    for cell in cells:
        cell.id = f"{digest(cell.source)}-{seen.count(cell.source)}"
        seen.append(cell.source)
    notebook = v4.new_notebook(cells=cells, metadata=copy.deepcopy(METADATA))
    notebook.metadata["built_from"] = fingerprint(notebook)
    return notebook


def code_cells(notebook: Any) -> list[Any]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def execute(notebook: Any, folder: Path) -> Any:
    client = NotebookClient(
        copy.deepcopy(notebook),
        timeout=900,
        coalesce_streams=True,
        resources={"metadata": {"path": folder}},
    )
    return client.execute()


def copy_outputs(executed: Any, notebook: Any) -> None:
    for done, cell in zip(code_cells(executed), code_cells(notebook), strict=True):
        cell.execution_count, cell.outputs = done.execution_count, copy.deepcopy(done.outputs)
        for output in cell.outputs:
            data = output.get("data", {})
            data.pop(WIDGET_VIEW, None)  # with no kernel behind it, it shows "model not found"
            if output.get("name") == "stderr" or "Explorer failed" in data.get(
                "text/plain", ""
            ):
                raise SourceError(
                    f"A learner would see this: {output.get('text') or data['text/plain']}"
                )


def read_built(path: Path) -> Any:
    notebook = nbformat.read(path, 4) if path.exists() else None
    if notebook and notebook.metadata.get("built_from") != fingerprint(notebook):
        raise SourceError(f"{path.name} was edited by hand. Move it away, then build again.")
    return notebook


def build(source: Path, languages: list[str], force: bool = False, check: bool = False) -> str:
    """Bring one lesson's notebooks up to date, and say what was done."""
    fresh = {each: assemble(source, each, repository_setting()) for each in languages}
    reports = (build_edition(source, each, fresh[each], force, check) for each in languages)
    return ", ".join(dict.fromkeys(reports))


def build_edition(source: Path, language: str, notebook: Any, force: bool, check: bool) -> str:
    path, report = target(source, language), "up to date"
    executed = built = read_built(path)
    if force or not built or not is_reusable(built, notebook):
        if check:
            raise SourceError(f"{source.name}: its code or its stored output has changed.")
        started = time.monotonic()
        executed = execute(notebook, source.parent.parent)
        report = f"executed in {time.monotonic() - started:.0f} s"
    copy_outputs(executed, notebook)
    notebook.metadata["outputs"] = outputs_fingerprint(notebook)
    content = (nbformat.writes(notebook) + "\n").encode()
    if len(content) > MAX_BYTES:
        raise SourceError(f"{source.name}: {len(content):,} bytes; the limit is {MAX_BYTES:,}.")
    if b"fonts-noto-cjk" in content:
        raise SourceError(
            f"{source.name}: its figures need a Chinese font, such as Noto Sans CJK."
        )
    if notebook != built:
        if check:
            raise SourceError(f"{source.name}: the {language} notebook is out of date.")
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
    return report if notebook == built or executed is not built else "prose rebuilt"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lessons", nargs="*", help="numbers, such as 03 (default: all)")
    parser.add_argument(
        "--force", action="store_true", help="execute even if the code is unchanged"
    )
    parser.add_argument(
        "--check", action="store_true", help="write nothing; fail if out of date"
    )
    parser.add_argument(
        "--english-only", action="store_true", help="for a draft not yet translated"
    )
    options = parser.parse_args()
    sources = sorted((ROOT / "notebooks" / "src").glob("[0-9]*.py"))
    if unknown := set(options.lessons) - {source.name[:2] for source in sources}:
        parser.error(f"there is no lesson {unknown.pop()}")
    if not options.english_only and (faults := catalogue.faults()):
        sys.exit(
            "\n".join([*faults, "Run `python -m tools.catalogue`, and fill in data/zh.po."])
        )
    failed = False
    for source in sources:
        if not options.lessons or source.name[:2] in options.lessons:
            try:
                languages = ["en"] if options.english_only else ["en", "zh"]
                print(
                    f"{source.stem}: {build(source, languages, options.force, options.check)}",
                    flush=True,
                )
            except SourceError as error:
                print(error, file=sys.stderr)
                failed = True
    sys.exit(failed)


if __name__ == "__main__":
    main()
