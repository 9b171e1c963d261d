"""Small figures of the whole vocabulary, likeliest token first, with a filter's cut on it."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from decoding_lib.language import later, tr
from decoding_lib.markup.blocks import percent
from decoding_lib.markup.palette import INK, KEPT_INK, PENALTY, REMOVED
from decoding_lib.views.picture import DPI, drawable, figure

LOWEST = -8  # the power of ten at which a probability axis ends


class Cut(NamedTuple):
    kept: int
    last_kept: str
    first_removed: str


def edge(rank: Any) -> Any:
    """Where a token's column ends. We take logarithms ourselves: log axes are slow to draw."""
    return np.log10(rank + 0.5)


def vocabulary_axes(vocab_size: int, y: str, cut: Cut | None) -> tuple[Figure, Axes]:
    fig = Figure(figsize=(400 / 96, 2.2), dpi=DPI, facecolor="none")
    ax = fig.add_axes((0.175, 0.2, 0.805, 0.67), facecolor="none")
    powers = range(len(str(vocab_size)))
    ax.set_xticks(powers, [f"{10**power:,}" for power in powers])
    ax.set_xlim(edge(0), edge(vocab_size))
    ax.set_xlabel(
        tr("rank among all {count:,} tokens (log scale)", count=vocab_size), labelpad=2
    )
    ax.set_ylabel(y, labelpad=2)
    if cut:
        ax.axvline(edge(cut.kept), color=PENALTY, linewidth=1.5)
        place = (edge(cut.kept) - edge(0)) / (edge(vocab_size) - edge(0))
        middle = float(np.clip(place, 0.3, 0.46))  # where both labels fit
        at: dict[str, Any] = {"transform": ax.transAxes, "clip_on": False}
        ax.plot([place, middle, middle], [1, 1.05, 1.17], ":", color=INK, linewidth=1, **at)
        last = tr("last in: {token}", token=drawable(cut.last_kept, 12))
        first = tr("first out: {token}", token=drawable(cut.first_removed, 12))
        ax.text(middle - 0.02, 1.08, last, ha="right", color=KEPT_INK, weight="bold", **at)
        ax.text(middle + 0.02, 1.08, first, weight="bold", **at)
    return fig, ax


def steps(ax: Axes, heights: np.ndarray, **style: Any) -> None:
    """A column for each token, as an outline."""
    ax.plot(edge(np.arange(len(heights) + 1)).repeat(2)[1:-1], heights.repeat(2), **style)


def level_line(ax: Axes, y: float, text: str, below: bool, on_right: bool = True) -> None:
    ax.axhline(y, color=PENALTY, linestyle="--", linewidth=1.2)
    place: Any = {"xycoords": ax.get_yaxis_transform(), "textcoords": "offset points"}
    x, side = (0.99, "right") if on_right else (0.01, "left")
    ax.annotate(text, (x, y), (0, -12 if below else 4), ha=side, color=PENALTY, **place)


def probability_axis(ax: Axes, *curves: np.ndarray) -> list[np.ndarray]:
    powers = range(0, LOWEST - 1, -2)
    ax.set_yticks(powers, [f"{100 * 10.0**p:.{max(0, -p - 2)}f}%" for p in powers[:-1]] + [""])
    ax.set_ylim(LOWEST, 0.2)
    return [np.log10(probs.clip(min=10.0 ** (LOWEST - 1))) for probs in curves]


@figure(
    later("The running total of probability over the vocabulary, with the cut"), any_theme=True
)
def running_total(
    probs: np.ndarray, kept: np.ndarray, p: float | None, cut: Cut | None, vocab_size: int
) -> Figure:
    """Each stretch of kept or removed tokens is a box, as high as their mass."""
    fig, ax = vocabulary_axes(vocab_size, tr("running total of probability"), cut)
    totals = np.append(0, probs.cumsum())
    ends = [0, *(np.flatnonzero(np.diff(kept)) + 1), len(kept)]
    boxes = [
        [(edge(i), totals[j]) for i, j in [(a, a), (b, a), (b, b), (a, b)]]
        for a, b in zip(ends, ends[1:])
    ]
    fills = [KEPT_INK if kept[start] else REMOVED for start in ends[:-1]]
    ax.add_collection(PolyCollection(boxes, facecolors=fills, alpha=0.4))
    steps(ax, totals[1:], color=INK, linewidth=1.6)
    if cut:
        ax.plot(edge(cut.kept), totals[cut.kept], "o", color=PENALTY, ms=6, clip_on=False)
        share = percent(totals[cut.kept], certain=False)
        side, offset = ("left", 5) if cut.kept < vocab_size**0.6 else ("right", -5)
        if side == "left" or totals[cut.kept] > 0.3:
            where: Any = {"textcoords": "offset points", "ha": side, "color": KEPT_INK}
            label = tr("{share} kept", share=share)
            ax.annotate(label, (edge(cut.kept), 0), (offset, 4), weight="bold", **where)
    if p is not None:
        level_line(ax, p, f"p = {p:g}", below=p > 0.15, on_right=kept.sum() < 100)
    ax.set_yticks([0, 0.25, 0.5, 0.75, 1], ["0", "25%", "50%", "75%", "100%"])
    ax.set_ylim(0, 1.02)
    return fig


@figure(later("Each token's probability, with the floor that it must reach"), any_theme=True)
def above_floor(probs: np.ndarray, floor: float, cut: Cut | None, vocab_size: int) -> Figure:
    fig, ax = vocabulary_axes(vocab_size, tr("probability"), cut)
    (heights,) = probability_axis(ax, probs)
    ax.set_ylim(min(np.log10(floor) - 1.2, -2.2), 0.2)
    steps(ax, heights, color=INK, linewidth=1.6)
    if cut:
        ax.axvspan(edge(0), edge(cut.kept), color=KEPT_INK, alpha=0.4, lw=0)
        ax.axvspan(edge(cut.kept), edge(len(probs)), color=REMOVED, alpha=0.4, lw=0)
    level_line(ax, np.log10(floor), tr("floor: {floor}", floor=percent(floor)), floor > 0.3)
    return fig


@figure(later("Each token's probability, before and after the filter"), any_theme=True)
def reshaped(before: np.ndarray, after: np.ndarray, vocab_size: int) -> Figure:
    fig, ax = vocabulary_axes(vocab_size, "", None)
    fig.text(0.03, 0.91, tr("each token's probability"))
    old, new = probability_axis(ax, before, after)
    steps(ax, new, color=KEPT_INK, linewidth=2, label=tr("after"))
    steps(ax, old, color=INK, linewidth=1.2, linestyle=":", label=tr("before"))
    ax.legend(
        loc="lower right", bbox_to_anchor=(1, 0.95), ncols=2, reverse=True, columnspacing=1
    )
    return fig
