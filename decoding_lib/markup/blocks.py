"""Text, tables and bars as HTML, styled inline: an untrusted notebook keeps no other style."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from decoding_lib.markup.palette import FAINT


@dataclass(frozen=True, repr=False)
class Html:
    """Markup for a notebook to show, with plain text for everywhere else."""

    html: str
    plain: str

    def _repr_html_(self) -> str:
        return self.html

    def __repr__(self) -> str:
        return self.plain


def block(html: str, style: str = "") -> str:
    """A <div> that MathJax leaves alone: escaping does not stop it from typesetting $...$."""
    return f'<div class="mathjax_ignore" style="{style}">{html}</div>'


def note(text: str, colour: str = FAINT) -> str:
    """A line of plain text with a coloured edge."""
    edge = f"border-left:4px solid {colour};padding:2px 10px;margin:6px 0"
    return block(escape(text), f"{edge};line-height:1.5;white-space:pre-wrap")


def paragraph(html: str) -> str:
    """Generated text, set off by a rule on its left. <pre> also stops Colab's MathJax."""
    font = "font-family:inherit;font-size:15px;line-height:1.6;color:inherit"
    layout = "white-space:pre-wrap;word-break:normal;margin:0;background-color:transparent"
    edge = f"border-left:3px solid {FAINT};padding:2px 10px;margin:6px 0"
    return block(f'<pre style="{font};{layout}">{html}</pre>', edge)


def percent(prob: float) -> str:
    if 0 < prob < 0.0001:
        return "<0.01%"
    return f"{prob:.2%}" if 0 < prob < 0.0099 else f"{prob:.1%}"


def visible(text: str, breaks: bool = True) -> str:
    """Escaped, with white space marked. Explorers leave out line breaks, to keep their height."""
    return escape(text).replace("\n", "↵\n" if breaks else "↵").replace("\t", "⇥")


def grid(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A table of cells that are already HTML."""
    cell = "text-align:left;padding:1px 14px 1px 0;line-height:1.5;font-size:14px"
    head = "".join(
        f'<th style="{cell};border-bottom:1px solid {FAINT}">{h}</th>' for h in header
    )
    body = ["".join(f'<td style="{cell}">{item}</td>' for item in row) for row in rows]
    lines = "".join(
        f'<tr style="background-color:transparent">{line}</tr>' for line in [head, *body]
    )
    return block(
        f'<table style="border-collapse:collapse;margin:4px 0;table-layout:auto">{lines}</table>'
    )


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> Html:
    """A table of plain values. Floats get two decimals."""
    cells = [[f"{v:.2f}" if isinstance(v, float) else str(v) for v in row] for row in rows]
    html = grid([escape(h) for h in header], [[escape(v) for v in row] for row in cells])
    return Html(html, "\n".join(" | ".join(row) for row in [header, *cells]))


def bar(share: float, fill: str, text: str = "", width: int = 200) -> str:
    """A bar that is `width` pixels long at a share of 1, followed by plain text."""
    size = f"width:{max(0.0, min(1.0, share)) * width:.0f}px;height:12px"
    style = f"display:inline-block;{size};background-color:{fill}"
    track = f"display:inline-block;min-width:{width + 65}px;white-space:nowrap"
    return f'<span style="{track}"><span style="{style}"></span> {escape(text)}</span>'


def colour_key(keys: dict[str, str]) -> str:
    """A legend, from {name: colour}."""
    items = (
        f'<span style="color:{fill}">■</span> {escape(name)}' for name, fill in keys.items()
    )
    return block(" &nbsp; ".join(items), "font-size:12px;line-height:2")
