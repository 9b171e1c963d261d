"""Standard slideshow metadata: an idea a slide, and each prediction before its answer."""

import re
from typing import Any

PREDICT = re.compile(r"\*\*(Predict:|先猜一猜：)")
DRAWS = re.compile(r"plots\.|trees\.|[Ee]xplorer\(|playground\(|be_the_decoder\(|dl\.compare\(")
LONG = 700  # bytes of visible text, past which a slide has no room for more


def in_sections(text: str) -> list[str]:
    """Cut prose at each heading, and after a folded answer."""
    cuts = r"\n\n(?=#{2,3} )|(?<=</details>)\n\n(?!<details>)"
    return [part for part in re.split(cuts, text) if part.strip("-\n")]


def size(cell: Any) -> int:
    shown = re.sub(r"(?s)</summary>.*?</details>", "", cell.source)
    return len(shown.encode()) + 30 * shown.count("\n") * (cell.cell_type == "code")


def add_slide_types(cells: list[Any]) -> None:
    filled, after_prediction = 0, False
    for cell in cells:
        if "slideshow" in cell.metadata:  # one to skip
            continue
        draws = cell.cell_type == "code" and bool(DRAWS.search(cell.source))
        if cell.cell_type == "markdown" and cell.source.startswith("#"):
            kind = "slide"
        elif cell.source.startswith("<details>"):
            kind = "fragment"
        elif draws or filled + size(cell) > 2 * LONG or PREDICT.search(cell.source):
            kind = "subslide"
        else:
            kind = "fragment" if after_prediction else "-"
        filled = (0 if "slide" in kind else filled) + (
            LONG + LONG // 2 if draws else size(cell)
        )
        after_prediction = bool(PREDICT.search(cell.source))
        cell.metadata["slideshow"] = {"slide_type": kind}
