"""What every figure shares: its style, safe text, and its way into a notebook."""

import base64
import io
import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, wraps
from html import escape
from pathlib import Path
from typing import Any, ParamSpec
from unicodedata import east_asian_width

import matplotlib
from matplotlib import font_manager, rcsetup
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

from decoding_lib.language import tr
from decoding_lib.markup.blocks import note, unhidden
from decoding_lib.markup.palette import INK, SERIES

WIDTH = 8.4  # inches: at 96 pixels each, a figure fits JupyterLab on a 1280-pixel screen
DPI = 144  # drawn 1.5 times as large as it is shown, so that text stays sharp
CJK_FONTS = [
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Noto Sans SC",
    "Microsoft YaHei",
    "PingFang SC",
    "Hiragino Sans GB",
    "WenQuanYi Zen Hei",
    "WenQuanYi Micro Hei",
    "SimHei",
]
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a token may hold a dollar sign
    "font.size": 10.5,
    "axes.titlesize": 10.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": rcsetup.cycler(color=SERIES),
    "legend.frameon": False,
}
ADVISED: list[bool] = []
INKED = ["text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"]
ANY_THEME: dict[Any, Any] = {"font.size": 9, **dict.fromkeys(INKED, INK)}


@dataclass(frozen=True, repr=False)
class Picture:
    png: bytes
    alt: str
    width: int
    notice: str  # HTML, for where the figure cannot show its own words

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, str], dict[str, Any]]:
        # JupyterLab gives a bare PNG no alt text, so it gets HTML. Other viewers want the PNG.
        png = base64.b64encode(self.png).decode()
        data = {"text/html": self.html(), "image/png": png, "text/plain": self.alt}
        return data, {"image/png": {"width": self.width}}

    def html(self) -> str:
        source = "data:image/png;base64," + base64.b64encode(self.png).decode()
        size = f'width="{self.width}" style="max-width:100%;height:auto"'
        return f'{self.notice}<img src="{source}" alt="{escape(self.alt)}" {size}>'

    def __repr__(self) -> str:
        return self.alt


@cache
def fonts() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return ["DejaVu Sans", *[name for name in CJK_FONTS if name in installed][:1]]


def find_new_fonts() -> None:
    """matplotlib lists the fonts once for ever, so it misses one that was installed since."""
    known = {font.fname for font in font_manager.fontManager.ttflist}
    for file in map(str, font_manager.findSystemFonts()):
        if file not in known and re.search("CJK|wqy|SC", Path(file).name):
            font_manager.fontManager.addfont(file)
            fonts.cache_clear()


def font_advice() -> str:
    """Only the first time."""
    ADVISED.append(True)
    advice = tr(
        "No Chinese font was found, so figures show codes for its characters. On Colab, Debian or "
        "Ubuntu, run this in a cell, and then run the figure's cell again. Elsewhere, install "
        "Noto Sans CJK."
    )
    command = "!sudo apt-get update -qq && sudo apt-get install -y -qq fonts-noto-cjk"
    return note(f"{advice}\n{command}") * (len(ADVISED) == 1)


def columns_of(text: str) -> int:
    """A Chinese character is as wide as two letters."""
    return sum(1 + (east_asian_width(c) in "WF") for c in text)


@cache
def glyphs(names: tuple[str, ...]) -> frozenset[int]:
    faces = (font_manager.get_font(font_manager.findfont(name)) for name in names)
    return frozenset(code for face in faces for code in face.get_charmap())


def drawable(text: str, limit: int = 200) -> str:
    """The text, shortened, with an escape such as \\u4f60 for each character that has no glyph."""
    known = glyphs(tuple(fonts()))
    text = "".join(
        c if c == "\n" or ord(c) in known else ascii(c)[1:-1] for c in unhidden(text)
    )
    return text if len(text) <= limit else text[: limit - 1] + "…"


def canvas(title: str, height: float = 3.4, layout: Any = "constrained") -> Figure:
    """An empty figure under a title, which should ask what the figure answers."""
    fig = Figure(figsize=(WIDTH, height), dpi=DPI, layout=layout, facecolor="white")
    shown = drawable(title, 400)
    room = 82 * len(shown) // columns_of(shown) if shown else 1
    lines = textwrap.fill(shown, room)  # matplotlib's own wrapping parses mathtext
    fig.set_label(title)
    fig.suptitle(lines, x=0.01, ha="left", fontsize=12, fontweight="bold")
    return fig


Arguments = ParamSpec("Arguments")


def figure(
    kind: str, any_theme: bool = False
) -> Callable[[Callable[Arguments, Figure]], Callable[Arguments, Picture]]:
    """Make a drawing function return a Picture. Its alt text is `kind`, then any title.

    An explorer's figure has no background, so it takes an ink that suits any theme.
    """

    def decorate(draw: Callable[Arguments, Figure]) -> Callable[Arguments, Picture]:
        @wraps(draw)
        def render(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Picture:
            if len(fonts()) == 1 and not tr(kind).isascii():
                find_new_fonts()
            style: Any = STYLE | {"font.family": fonts()} | (ANY_THEME if any_theme else {})
            with matplotlib.rc_context(style):
                fig = draw(*args, **kwargs)
                for text in fig.findobj(Text) if len(fonts()) == 1 else []:
                    text.set_text(drawable(text.get_text(), 400))
                pixels, size = FigureCanvasAgg(fig).print_to_buffer()
            image = Image.frombuffer("RGBA", size, pixels)
            if not any_theme:  # a palette makes the file a third of the size
                image = image.convert("RGB").quantize(128, Image.Quantize.FASTOCTREE)
                palette = image.getpalette() or []
                image.putpalette([255 if v > 250 else v for v in palette])  # keep white pure
            png = io.BytesIO()
            image.save(png, "png", compress_level=3 if any_theme else 6)
            alt = ": ".join(filter(None, [tr(kind), str(fig.get_label())]))
            lacks_font = len(fonts()) == 1 and columns_of(alt) > len(alt)
            notice = (font_advice() + note(alt)) if lacks_font else ""
            return Picture(png.getvalue(), alt, round(size[0] * 96 / DPI), notice)

        return render

    return decorate
