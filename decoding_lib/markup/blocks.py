"""Text, tables and bars as HTML, styled inline: an untrusted notebook keeps no other style."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from os import PathLike
from pathlib import Path
from unicodedata import category

from decoding_lib.markup.palette import FAINT, PENALTY

HIDDEN = {
    "Cc",
    "Cf",
    "Cs",
    "Zl",
    "Zp",
}  # Unicode's controls, formats, surrogates and separators
HARMLESS = "\n\t\u200c\u200d"  # the last two are part of the spelling of emoji and of Persian


@dataclass(frozen=True, repr=False)
class Html:
    """Markup for a notebook to show, with plain text for everywhere else."""

    html: str
    plain: str

    def _repr_html_(self) -> str:
        return self.html

    def __repr__(self) -> str:
        return self.plain

    def save(self, path: str | PathLike[str]) -> None:
        """As one file that any browser opens."""
        file, look = (
            Path(path).expanduser(),
            "font-family:sans-serif;max-width:60em;margin:2em auto",
        )
        head = f'<!doctype html><meta charset="utf-8"><title>{escape(file.stem)}</title>'
        file.write_text(f'{head}<body style="{look}">{self.html}</body>', encoding="utf-8")


def block(html: str, style: str = "") -> str:
    """A <div> that MathJax leaves alone: escaping does not stop it from typesetting $...$."""
    return f'<div class="mathjax_ignore" style="{style}">{html}</div>'


def note(text: str, colour: str = FAINT) -> str:
    """A line of plain text with a coloured edge."""
    edge = f"border-left:4px solid {colour};padding:2px 10px;margin:6px 0"
    return block(escape(unhidden(text)), f"{edge};line-height:1.5;white-space:pre-wrap")


def paragraph(html: str) -> str:
    """Generated text, set off by a rule on its left. <pre> also stops Colab's MathJax."""
    font = "font-family:inherit;font-size:15px;line-height:1.6;color:inherit"
    layout = "white-space:pre-wrap;word-break:normal;margin:0;background-color:transparent"
    edge = f"border-left:3px solid {FAINT};padding:2px 10px;margin:6px 0"
    return block(f'<pre style="{font};{layout}">{html}</pre>', edge)


def percent(prob: float, certain: bool = True) -> str:
    """With certain=False it is known to be neither 0 nor 1, whatever rounding has made of it."""
    if prob < 0.0001 and (prob > 0 or not certain):
        return "<0.01%"
    if prob > 0.9995 and not certain:
        return ">99.9%"
    return f"{prob:.2%}" if 0 < prob < 0.0099 else f"{prob:.1%}"


def unhidden(text: str) -> str:
    """With an escape for each character that shows nothing, or that turns the text around."""
    return "".join(
        f"\\u{ord(c):04x}" if category(c) in HIDDEN and c not in HARMLESS else c for c in text
    )


def visible(text: str, breaks: bool = True) -> str:
    """Escaped, with white space marked. Explorers leave out line breaks, to keep their height."""
    return escape(unhidden(text)).replace("\n", "↵\n" if breaks else "↵").replace("\t", "⇥")


def rule(text: str) -> str:
    """A labelled line, to go across a grid."""
    style = f"border-top:2px solid {PENALTY};color:{PENALTY};font-size:12px;line-height:1.3"
    return block(f"✂ {escape(text)}", style)


def grid(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A table of cells that are already HTML. A row of one cell spans it."""
    cell = "text-align:left;padding:1px 12px 1px 0;line-height:1.5;font-size:14px"
    lines = [
        "".join(
            f'<th style="{cell};border-bottom:1px solid {FAINT};white-space:nowrap">{h}</th>'
            for h in header
        )
    ]
    for row in rows:
        span = f' colspan="{len(header)}"' * (len(row) == 1)
        lines.append("".join(f'<td{span} style="{cell}">{item}</td>' for item in row))
    body = "".join(f'<tr style="background-color:transparent">{line}</tr>' for line in lines)
    return block(
        f'<table style="border-collapse:collapse;margin:4px 0;table-layout:auto">{body}</table>'
    )


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> Html:
    """A table of plain values. Floats get two decimals."""
    cells = [[f"{v:.2f}" if isinstance(v, float) else str(v) for v in row] for row in rows]
    html = grid([visible(h) for h in header], [[visible(v) for v in row] for row in cells])
    return Html(html, "\n".join(" | ".join(row) for row in [header, *cells]))


def bar(share: float, fill: str, text: str = "", width: int = 200) -> str:
    """A bar that is `width` pixels long at a share of 1, followed by plain text."""
    size = f"width:{max(0.0, min(1.0, share)) * width:.0f}px;height:12px"
    style = f"display:inline-block;{size};background-color:{fill}"
    track = f"display:inline-block;min-width:{width + 58}px;white-space:nowrap"
    return f'<span style="{track}"><span style="{style}"></span> {escape(text)}</span>'


def colour_key(keys: dict[str, str]) -> str:
    """A legend, from {name: colour}."""
    items = (
        f'<span style="color:{fill}">■</span> {escape(name)}' for name, fill in keys.items()
    )
    return block(" &nbsp; ".join(items), "font-size:12px;line-height:2")
