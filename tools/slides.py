"""Standard slideshow metadata: an idea a slide, and each prediction before its answer."""

import re
from typing import Any

PREDICT = re.compile(r"\*\*(Predict:|先猜一猜：)")
DRAWS = re.compile(r"plots\.|trees\.|dl\.compare\(|^dl\.run", re.M)
EXPLORES = re.compile(r"^(\w*[Ee]xplorer|playground|be_the_decoder)\(", re.M)
ROOM = 1100  # on a slide


def in_sections(text: str) -> list[str]:
    """Cut prose at each heading, and after a folded answer."""
    cuts = r"\n\n(?=#{2,3} )|(?<=</details>)\n\n(?!<details>)"
    parts = [part for part in re.split(cuts, text) if part.strip("-\n")]
    for i in reversed(range(len(parts) - 1)):
        if parts[i].startswith("#") and "\n" not in parts[i]:  # a heading alone is no slide
            parts[i : i + 2] = ["\n\n".join(parts[i : i + 2])]
    return parts


def draws(cell: Any) -> bool:
    return cell.cell_type == "code" and bool(DRAWS.search(cell.source))


def size(cell: Any) -> int:
    """Roughly the room that it takes, in bytes of prose. Decks are shown without the code."""
    if cell.cell_type == "code":
        return ROOM if EXPLORES.search(cell.source) else 600 if draws(cell) else 300
    return len(re.sub(r"(?s)</summary>.*?</details>", "", cell.source).encode())


def add_slide_types(cells: list[Any]) -> None:
    shown = [
        cell for cell in cells if "slideshow" not in cell.metadata
    ]  # the others are skipped
    filled, predicting = 0, False
    for cell, following in zip(shown, [*shown[1:], None]):
        prose = cell.cell_type == "markdown"
        # Prose that leads up to a picture goes on the picture's slide.
        needed = size(cell) + (
            size(following) if prose and following and draws(following) else 0
        )
        if prose and cell.source.startswith("#"):
            kind = "slide"
        elif prose and cell.source.startswith("<details>"):
            kind = "fragment"
        elif filled + needed > ROOM or PREDICT.search(cell.source):
            kind = "subslide"
        else:
            kind = "fragment" if predicting else "-"
        filled = size(cell) + (0 if "slide" in kind else filled)
        predicting = bool(PREDICT.search(cell.source))
        cell.metadata["slideshow"] = {"slide_type": kind}
