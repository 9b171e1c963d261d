"""What every figure shares: its style, safe text, and its way into a notebook."""

import base64
import io
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, wraps
from html import escape
from typing import Any, ParamSpec

import matplotlib
from matplotlib import font_manager, rcsetup
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from decoding_lib.markup.blocks import unhidden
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
INKED = ["text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"]
ANY_THEME: dict[Any, Any] = {"font.size": 9, **dict.fromkeys(INKED, INK)}


@dataclass(frozen=True, repr=False)
class Picture:
    png: bytes
    alt: str
    width: int

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, str], dict[str, Any]]:
        # JupyterLab gives a bare PNG no alt text, so it gets HTML. Other viewers want the PNG.
        png = base64.b64encode(self.png).decode()
        data = {"text/html": self.html(), "image/png": png, "text/plain": self.alt}
        return data, {"image/png": {"width": self.width}}

    def html(self) -> str:
        source = "data:image/png;base64," + base64.b64encode(self.png).decode()
        size = f'width="{self.width}" style="max-width:100%;height:auto"'
        return f'<img src="{source}" alt="{escape(self.alt)}" {size}>'

    def __repr__(self) -> str:
        return self.alt


@cache
def fonts() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return ["DejaVu Sans", *[name for name in CJK_FONTS if name in installed][:1]]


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
    lines = textwrap.fill(drawable(title), 82)  # matplotlib's own wrapping parses mathtext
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
            style: Any = STYLE | {"font.family": fonts()} | (ANY_THEME if any_theme else {})
            with matplotlib.rc_context(style):
                fig = draw(*args, **kwargs)
                pixels, size = FigureCanvasAgg(fig).print_to_buffer()
            image = Image.frombuffer("RGBA", size, pixels)
            if not any_theme:  # a palette makes the file a third of the size
                image = image.convert("RGB").quantize(128, Image.Quantize.FASTOCTREE)
                palette = image.getpalette() or []
                image.putpalette([255 if v > 250 else v for v in palette])  # keep white pure
            png = io.BytesIO()
            image.save(png, "png", compress_level=3 if any_theme else 6)
            alt = ": ".join(filter(None, [kind, " ".join(fig.get_suptitle().split())]))
            return Picture(png.getvalue(), alt, round(size[0] * 96 / DPI))

        return render

    return decorate
