"""The lessons' figures. Each takes a title, and returns a Picture."""

from collections.abc import Mapping, Sequence
from itertools import cycle, zip_longest
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter
from torch import Tensor

from decoding_lib.engine.records import Distribution
from decoding_lib.language import later, tr
from decoding_lib.markup.palette import CHOSEN, KEPT, REMOVED
from decoding_lib.models import Model, Tokens
from decoding_lib.views.picture import canvas, columns_of, drawable, figure

Numbers = Sequence[float] | Tensor | np.ndarray
Interval = tuple[float, float, float]  # (mean, low, high)
MARKERS = "osD^v<>P"  # so that colour is never the only cue


def add_key(fig: Figure, handles: Mapping[str, Any]) -> None:
    labels = [drawable(name) for name in handles]
    columns = max(
        1, min(4, len(labels), 100 // (max(map(columns_of, labels)) + 8))
    )  # as many as fit
    fig.legend(list(handles.values()), labels, loc="outside lower center", ncols=columns)


def label_axes(ax: Axes, x: str, y: str, log: str = "") -> None:
    ax.set(xlabel=drawable(x), ylabel=drawable(y))
    ax.grid(color="#DCDCDC")
    ax.set_axisbelow(True)
    for name, axis in (("x", ax.xaxis), ("y", ax.yaxis)):
        if name in log:
            ax.set(**{f"{name}scale": "log"})
            # The default labels of a log axis are mathtext, which is off.
            axis.set_major_formatter(
                FuncFormatter(lambda v, _: f"{v:,.0f}" if v >= 1 else f"{v:g}")
            )
            axis.set_minor_formatter(NullFormatter())


def bars_of(
    model: Model, seen: Distribution, rows: int
) -> list[tuple[str, float, float, bool]]:
    """(label, probability before, after, kept) for the leading tokens, then for all the others."""
    shown = seen.candidates[:rows]
    bars = [(model.label(each.token), each.prob, each.final, each.kept) for each in shown]
    kept = [each for each in shown if each.kept]
    more_kept = seen.kept_count > len(kept)
    more_removed = seen.removed_count > sum(not each.kept and each.prob > 0 for each in shown)
    both = more_kept and more_removed  # one bar for the two would misstate one of them
    if more_kept:
        prob, final = sum(each.prob for each in kept), sum(each.final for each in kept)
        bars.append(
            (
                tr("others kept") if both else tr("all others"),
                seen.kept_mass - prob,
                1 - final,
                True,
            )
        )
    if more_removed:
        prob = 1 - seen.kept_mass - sum(each.prob for each in shown if not each.kept)
        bars.append(
            (tr("others removed") if both else tr("all others"), max(0, prob), 0, False)
        )
    return bars


@figure(later("Bar chart of next-token probabilities"))
def distributions(
    model: Model, panels: Mapping[str, Distribution], title: str, rows: int = 10
) -> Figure:
    """One panel for each distribution. An outline shows a probability before the filters."""
    rows = min(rows, max(len(seen.candidates) for seen in panels.values()))
    fig = canvas(title, 1.9 + 0.24 * rows)
    axes = fig.subplots(1, len(panels), squeeze=False, sharex=True)[0]
    key: dict[str, Any] = {}
    contents = [bars_of(model, seen, rows) for seen in panels.values()]
    widest = max(max(prob, final) for bars in contents for _, prob, final, _ in bars)
    for ax, name, bars in zip(axes, panels, contents):
        for y, (_, prob, final, kept) in enumerate(bars):
            ax.barh(y, final if kept else prob, color=KEPT if kept else REMOVED)
            end = max(prob, final)
            if kept and abs(final - prob) > 0.002:
                key[tr("after the filter")] = Patch(color=KEPT)
                key[tr("before")] = ax.barh(
                    y, prob, fill=False, edgecolor="black", linewidth=0.8
                )
            elif not kept:
                key[tr("removed")] = Patch(color=REMOVED)
            value, ink = (
                (f" {abs(final):.2f}", "black") if kept else (" " + tr("removed"), "#777777")
            )
            if end > 0.6 and not kept:  # inside the bar, or it would run off the panel
                ax.text(0, y, f" {prob:.2f}{value}", va="center", fontsize=9)
            else:  # a value stands by its own bar, not by a far longer outline
                place = final if kept and prob - final > 0.3 * widest else end
                ax.text(place, y, value, va="center", fontsize=9, color=ink)
        ax.set_yticks(range(len(bars)), [drawable(bar[0], 16) for bar in bars])
        ax.set(title=drawable(name), xlabel=tr("probability"), ylim=(len(bars) - 0.4, -0.6))
    axes[0].set_xlim(0, widest * (1.05 + 0.08 * len(panels)))
    axes[0].set_xticks(
        [tick for tick in axes[0].get_xticks() if tick <= min(1.001, 1.1 * widest)]
    )
    if key:
        add_key(fig, key)
    return fig


@figure(later("Bar chart"))
def bars(groups: Sequence[str], series: Mapping[str, Numbers], title: str, y: str) -> Figure:
    """For each group, one bar from each series."""
    fig = canvas(title)
    ax = fig.subplots()
    width, key = 0.8 / len(series), {}
    for i, (name, values) in enumerate(series.items()):
        places = np.arange(len(groups)) + (i - (len(series) - 1) / 2) * width
        key[name] = ax.bar(places, np.asarray(values), width * 0.92)
        ax.bar_label(key[name], fmt="%.2f", fontsize=9, padding=1)
    ax.set_xticks(range(len(groups)), [drawable(group) for group in groups])
    ax.set_ylabel(drawable(y))
    ax.margins(y=0.12)
    if len(series) > 1:
        add_key(fig, key)
    return fig


@figure(later("Line chart"))
def lines(
    xs: Numbers,
    series: Mapping[str, Numbers | Sequence[Interval]],
    title: str,
    x: str,
    y: str,
    log: str = "",
    levels: Mapping[str, float] | None = None,
) -> Figure:
    """One line for each series, with a band if its points are intervals.

    `log` names the logarithmic axes, such as "xy". `levels` are dashed horizontal lines.
    """
    fig = canvas(title)
    ax = fig.subplots()
    key, places = {}, np.asarray(xs)
    for (name, points), marker in zip(series.items(), cycle(MARKERS)):
        values = np.asarray(points)
        means = values[:, 0] if values.ndim == 2 else values
        mark = marker if len(places) <= 64 else ""
        (key[name],) = ax.plot(places[: len(means)], means, marker=mark, markersize=4)
        if values.ndim == 2:
            ax.fill_between(
                places, *values[:, 1:].T, color=key[name].get_color(), alpha=0.15, lw=0
            )
    for (name, level), dashes in zip((levels or {}).items(), cycle(["--", ":", "-."])):
        key[name] = ax.axhline(level, color="#555555", linestyle=dashes, linewidth=1)
    label_axes(ax, x, y, log)
    if len(places) <= 8:
        ax.set_xticks(places)
        ax.set_xticks([], minor=True)
    elif places.dtype.kind == "i" and "x" not in log:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    if len(key) > 1:
        add_key(fig, key)
    return fig


@figure(later("Bar chart with one bar for each token of a text"))
def along_text(
    model: Model,
    tokens: Tokens,
    values: Numbers,
    title: str,
    y: str,
    log: str = "",
    highlight: Mapping[str, Sequence[int]] | None = None,
) -> Figure:
    """`highlight` names a set of positions to draw in the colour of chosen tokens."""
    fig = canvas(title, 3.8)
    ax = fig.subplots()
    marked = {i for positions in (highlight or {}).values() for i in positions}
    colours = [CHOSEN if i in marked else KEPT for i in range(len(tokens))]
    ax.bar(range(len(tokens)), np.asarray(values), color=colours)
    labels = [drawable(model.label(token).removeprefix("␣") or "␣", 12) for token in tokens]
    ax.set_xticks(
        range(len(tokens)), labels, rotation=90, fontsize=10 if len(tokens) < 45 else 8
    )
    label_axes(ax, "", y, "y" if log else "")
    ax.grid(False, axis="x")
    ax.set(xlim=(-0.7, len(tokens) - 0.3), ylim=(0.7 if log else 0, None))
    if highlight:
        add_key(fig, {name: Patch(color=CHOSEN) for name in highlight})
    return fig


@figure(later("The interval from 0 to 1, divided among the tokens"))
def dartboard(probs: Mapping[str, float], darts: Numbers, title: str) -> Figure:
    fig = canvas(title, 2.3)
    ax = fig.subplots()
    edges = np.cumsum([0, *probs.values()])
    for name, left, right in zip(probs, edges, edges[1:]):
        ax.barh(0, right - left, 1, left=left, color=KEPT, edgecolor="white", linewidth=1.5)
        if right - left > 0.07:
            ax.text(
                (left + right) / 2, 0, drawable(name), ha="center", va="center", color="white"
            )
        else:
            ax.text(right + 0.005, 0, f"← {drawable(name)}", va="center")
    for dart in np.asarray(darts):
        arrow = {"facecolor": CHOSEN, "edgecolor": "none", "width": 3, "headwidth": 10}
        ax.annotate(
            tr("dart {dart:.2f}", dart=dart),
            (dart, 0.5),
            (dart, 1.15),
            ha="center",
            arrowprops=arrow,
        )
    ticks = [edge for edge, after in zip(edges, [*edges[1:], 2]) if after - edge > 0.04]
    ax.set_xticks(ticks, [f"{tick:.2f}" for tick in ticks])
    ax.set(xlim=(0, 1.1), ylim=(-0.5, 1.5), yticks=[], xlabel=tr("cumulative probability"))
    ax.spines[["left", "bottom"]].set_visible(False)
    return fig


@figure(later("Cumulative probability curves, cut at p"))
def cumulative(
    model: Model, panels: Mapping[str, Distribution], p: float, title: str
) -> Figure:
    """The running total over the leading tokens, with those that a filter kept in colour."""
    fig = canvas(title, 3.9)
    for ax, (name, seen) in zip(fig.subplots(1, len(panels), squeeze=False)[0], panels.items()):
        probs = np.array([each.prob for each in seen.candidates])
        colours = [KEPT if each.kept else REMOVED for each in seen.candidates]
        ax.bar(range(len(probs)), probs, bottom=probs.cumsum() - probs, color=colours)
        line = ax.axhline(p, color="black", linestyle="--", linewidth=1)
        labels = [drawable(model.label(each.token), 12) for each in seen.candidates]
        ax.set_xticks(
            range(len(probs)), labels, rotation=60, ha="right", rotation_mode="anchor"
        )
        ax.set(title=drawable(name), ylabel=tr("cumulative probability"), ylim=(0, 1.03))
    add_key(
        fig,
        {tr("kept"): Patch(color=KEPT), tr("removed"): Patch(color=REMOVED), f"p = {p}": line},
    )
    return fig


@figure(later("Heat maps of the similarity between each pair of tokens"))
def heatmaps(
    panels: Mapping[str, Tensor], title: str, labels: Sequence[Sequence[str]] = ()
) -> Figure:
    """`labels` has each panel's tokens. Without them, the axes count positions."""
    fig = canvas(title, 4.7 if labels else 4.1)
    axes = fig.subplots(1, len(panels), squeeze=False)[0]
    for ax, (name, matrix), tokens in zip_longest(axes, panels.items(), labels):
        image = ax.imshow(matrix, vmin=0, vmax=1, cmap="Blues", interpolation="nearest")
        ax.set_title(drawable(name))
        if tokens:
            names = [drawable(token.removeprefix("␣") or "␣", 10) for token in tokens]
            size = min(9, 200 / len(names))
            ax.set_xticks(range(len(names)), names, rotation=90, fontsize=size)
            ax.set_yticks(range(len(names)), names, fontsize=size)
    fig.colorbar(image, ax=axes, label=tr("cosine similarity"), shrink=0.6)
    return fig


@figure(later("Word vectors as arrows in a plane"))
def arrows(
    vectors: Mapping[str, Sequence[float]], earlier: Sequence[str], title: str
) -> Figure:
    fig = canvas(title, 3.6)
    ax = fig.subplots()
    for word, (x, y) in vectors.items():
        arrow = {"arrowstyle": "-|>", "color": "black" if word in earlier else KEPT, "lw": 1.6}
        ax.annotate("", (x, y), (0, 0), arrowprops=arrow | {"shrinkA": 0, "shrinkB": 0})
        side = "left" if x > 0.3 else "right" if x < -0.3 else "center"
        ax.text(1.05 * x, 1.07 * y, drawable(word), ha=side, va="center")
    ax.set(xlim=(-1.3, 1.3), ylim=(-0.1, 1.2), aspect="equal")
    ax.axis("off")
    add_key(
        fig,
        {tr("already in the text"): Patch(color="black"), tr("candidates"): Patch(color=KEPT)},
    )
    return fig


@figure(later("Paired differences with 95% intervals"))
def differences(panels: Mapping[str, Mapping[str, Interval]], title: str, x: str) -> Figure:
    """{measure: {name: interval}}. A point is hollow unless its interval leaves out 0."""
    fig = canvas(title, 1.9 + 0.3 * max(map(len, panels.values())))
    axes = fig.subplots(1, len(panels), squeeze=False, sharey=True)[0]
    for ax, (measure, intervals) in zip(axes, panels.items()):
        ax.axvline(0, color=CHOSEN, linewidth=2)
        for y, (mean, low, high) in enumerate(intervals.values()):
            ax.plot([low, high], [y, y], color=KEPT)
            ax.plot(mean, y, "o", color=KEPT, mfc=KEPT if low > 0 or high < 0 else "white")
        ax.set_yticks(range(len(intervals)), map(drawable, intervals))
        ax.set(title=drawable(measure), ylim=(len(intervals) - 0.5, -0.5))
        label_axes(ax, x, "")
    fills = {tr("its 95% interval leaves out 0"): KEPT, tr("too close to tell"): "white"}
    add_key(
        fig, {name: Line2D([], [], color=KEPT, marker="o", mfc=c) for name, c in fills.items()}
    )
    return fig


@figure(later("Small line charts, one for each setting"))
def sweeps(
    panels: Mapping[str, Mapping[str, Interval]],
    human: float,
    title: str,
    y: str,
    log: str = "",
) -> Figure:
    """{setting: {its value: interval}}, each panel beside the level of human text."""
    fig = canvas(title, 3.2)
    axes = fig.subplots(1, len(panels), squeeze=False, sharey=True)[0]
    for ax, (name, points) in zip(axes, panels.items()):
        mean, low, high = np.array(list(points.values())).T
        (line,) = ax.plot(list(points), mean, "o-", markersize=4)
        ax.fill_between(list(points), low, high, alpha=0.15, lw=0)
        level = ax.axhline(human, color=CHOSEN, linestyle="--")
        label_axes(ax, name, y if ax is axes[0] else "", log)
        ax.tick_params(axis="x", labelsize=9)
    add_key(fig, {tr("mean, with 95% interval"): line, tr("human text"): level})
    return fig
