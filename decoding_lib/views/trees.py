"""Trees of continuations: a toy model's whole tree, and what beam search explored."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from itertools import accumulate
from math import exp
from typing import Any, NamedTuple

from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from decoding_lib.engine.records import Beam, BeamStep
from decoding_lib.language import later, tr
from decoding_lib.markup.palette import CHOSEN, FINISHED, KEPT, REMOVED
from decoding_lib.models import Model, TableModel, Tokens
from decoding_lib.views.picture import DPI, WIDTH, canvas, columns_of, drawable, figure, fonts

WINDOW = 3  # steps that fit at a readable size: earlier ones scroll off to the left
LETTER, ROW, TOP, BOTTOM = 0.0755, 0.25, 0.7, 0.45  # inches


class Node(NamedTuple):
    path: tuple[int, ...]
    label: str
    value: str
    colour: str


def pale(colour: str) -> Any:
    return [0.62 + 0.38 * part for part in to_rgb(colour)]


def draw_tree(
    columns: list[list[Node]], headers: list[str], key: Mapping[str, str], title: str
) -> Figure:
    """Boxes in columns, each joined to the box whose path is its own less the last token."""
    rows = max(map(len, columns))
    height = TOP + rows * ROW + BOTTOM
    fig = canvas(title, height, layout=None)  # a fixed layout halves the drawing time
    ax = fig.add_axes((0, BOTTOM / height, 1, rows * ROW / height))
    pitch = (WIDTH + 0.2) / max(len(columns), 3)
    box = min(1.9, pitch - 0.35)
    places: dict[tuple[int, ...], tuple[float, float]] = {}
    edges, edge_colours, boxes, fills = [], [], [], []
    for i, (column, header) in enumerate(zip(columns, headers)):
        x = 0.1 + i * pitch
        ax.text(x, -0.35, header, fontsize=9, color="#555555")
        # In their parents' order, so that no two edges cross.
        for j, node in enumerate(sorted(column, key=lambda n: places.get(n.path[:-1], (0, 0)))):
            y = (j + 0.5) * rows / len(column)
            if i:
                edges.append([places[node.path[:-1]], (x, y)])
                edge_colours.append(node.colour)
            places[node.path] = (x + box, y)
            boxes.append([(x, y), (x + box, y)])
            fills.append(pale(node.colour))
            ink = "#666666" if node.colour == REMOVED else "black"
            label = shorten(drawable(node.label), int((box - 0.08) / LETTER) - len(node.value))
            font: dict[str, Any] = {
                "va": "center",
                "color": ink,
                "family": ["DejaVu Sans Mono", *fonts()],
            }
            ax.text(x + 0.04, y, label, size=9, **font)
            ax.text(x + box - 0.03, y, node.value, ha="right", size=8, **font)
    widths = [{REMOVED: 0.5, CHOSEN: 2.2}.get(colour, 1.2) for colour in edge_colours]
    ax.add_collection(LineCollection(edges, colors=edge_colours, linewidths=widths))
    ax.add_collection(LineCollection(boxes, colors=fills, linewidths=15, capstyle="butt"))
    ax.set(xlim=(0, WIDTH), ylim=(rows, 0))
    ax.axis("off")
    handles = [Patch(color=pale(colour)) for colour in key.values()]
    fig.legend(handles, list(map(drawable, key)), loc="lower center", ncols=len(key))
    return fig


def ending(model: Model, tokens: Tokens) -> str:
    """The end of a text, short enough for a box."""
    text = drawable(
        "".join(model.pieces(tokens, whole=True))[-40:].replace("\n", "↵").replace("\t", "⇥"),
        400,
    ).strip()
    return shorten(text[::-1], 15)[::-1]


def shorten(text: str, room: int) -> str:
    """Cut the text to fit in `room` letters of a monospaced font. A Chinese character takes two."""
    widths = list(accumulate(map(columns_of, text)))
    return text if not text or widths[-1] <= room else text[: bisect_left(widths, room)] + "…"


@figure(later("Tree of all continuations"))
def toy_tree(
    model: Model, prompt: Tokens, leaves: Sequence[Beam], chosen: Tokens, title: str
) -> Figure:
    """An exhaustive search's paths and their probabilities, with one of them marked."""

    def colour(path: Tokens) -> str:
        on_best = path == leaves[0].tokens[: len(path)]
        return CHOSEN if path == chosen[: len(path)] else KEPT if on_best else REMOVED

    columns = [[Node((), ending(model, prompt), "", CHOSEN)]]
    for depth in range(1, max(len(leaf.tokens) for leaf in leaves) + 1):
        mass: dict[tuple[int, ...], float] = {}
        for leaf in leaves:
            if len(path := tuple(leaf.tokens[:depth])) == depth:
                mass[path] = mass.get(path, 0) + exp(leaf.logprob)
        columns.append(
            [
                Node(path, model.label(path[-1]), f"{prob:.3f}", colour(list(path)))
                for path, prob in sorted(mass.items(), key=lambda item: -item[1])
            ]
        )
    headers = [tr("prompt")] + [
        tr("step {step}: probability of the path", step=i) for i in range(1, len(columns))
    ]
    return draw_tree(
        columns,
        headers,
        {tr("the path taken"): CHOSEN, tr("the likeliest"): KEPT, tr("others"): REMOVED},
        title,
    )


def own_logprobs(model: Model, prompt: Tokens, beams: Sequence[Beam]) -> list[float]:
    """Of each beam's last token. The model is asked, so that a wrong total shows as wrong."""
    parents = list(dict.fromkeys(tuple(beam.tokens[:-1]) for beam in beams))
    rows = model.logits([prompt + list(parent) for parent in parents]).log_softmax(-1)
    return [float(rows[parents.index(tuple(ids[:-1])), ids[-1]]) for ids, _ in beams]


def fate(beam: Beam, step: BeamStep, best: Tokens) -> str:
    colour = KEPT if beam in step.live else FINISHED if beam in step.finished else REMOVED
    return CHOSEN if beam.tokens == best[: len(beam.tokens)] else colour


def fates() -> dict[str, str]:
    return {
        tr("the best text"): CHOSEN,
        tr("kept"): KEPT,
        tr("finished"): FINISHED,
        tr("pruned"): REMOVED,
    }


@figure(later("Beam search tree"))
def beam_tree(model: Model, prompt: Tokens, steps: Sequence[BeamStep], title: str) -> Figure:
    """The last few rounds. A box has its token's own probability, then that of its whole path.

    For a real model, these are log-probabilities.
    """
    toy = isinstance(model, TableModel)
    best = (steps[-1].live or steps[-1].finished)[0].tokens
    first = max(0, len(steps) - WINDOW)

    def node(beam: Beam, step: BeamStep) -> Node:
        (own,), total = own_logprobs(model, prompt, [beam]), beam.logprob
        value = f"×{exp(own):.2f} = {exp(total):.3f}" if toy else f"{own:.2f} → {total:.2f}"
        label = model.label(beam.tokens[-1])
        return Node(tuple(beam.tokens), label, value, fate(beam, step, best))

    roots = (
        [node(beam, steps[first - 1]) for beam in steps[first - 1].live]
        if first
        else [Node((), "", "", CHOSEN)]
    )
    columns = [
        [
            root._replace(label=ending(model, prompt + list(root.path)), value="")
            for root in roots
        ]
    ]
    columns += [[node(beam, step) for beam in step.ranked] for step in steps[first:]]
    headers = [tr("up to step {step}", step=first) if first else tr("prompt")]
    headers += [tr("step {step}", step=i + 1) for i in range(first, len(steps))]
    used = {each.colour for column in columns for each in column}
    return draw_tree(columns, headers, {k: c for k, c in fates().items() if c in used}, title)


@figure(later("The whole beam search"), any_theme=True)
def beam_map(model: Model, steps: Sequence[BeamStep], best: Tokens, at: int) -> Figure:
    """A column for each step, best extension first. Pruned ones are dots."""
    rows = max(len(step.ranked) for step in steps)
    height = 0.55 + rows * (0.24 if rows <= 8 else 0.17)
    fig = Figure(figsize=(WIDTH, height), dpi=DPI, facecolor="none")
    ax = fig.add_axes((0, 0.28 / height, 1, 1 - 0.53 / height), facecolor="none")
    size, box = (8.5, 0.72) if len(steps) <= 12 else (6.5, 0.8)
    room = int(box * WIDTH / (len(steps) + 0.2) / (LETTER * size / 9))
    places: dict[tuple[int, ...], tuple[float, float]] = {(): (0.02, 1)}
    edges, boxes, dots = [], [], []
    for i, step in enumerate(steps):
        ax.text(i + 0.6, -0.75, str(i + 1), ha="center", weight="bold" if i == at else "normal")
        for y, beam in enumerate(step.ranked):
            x, colour = i + 0.6 - box / 2, fate(beam, step, best)
            edges.append(([places[tuple(beam.tokens[:-1])], (x, y)], colour))
            places[tuple(beam.tokens)] = (x + box, y)
            if colour == REMOVED:
                dots.append((x, y))
            else:
                boxes.append(([(x, y), (x + box, y)], pale(colour)))
                label = drawable(model.label(beam.tokens[-1]).removeprefix("␣") or "␣")
                family = ["DejaVu Sans Mono", *fonts()]
                style: dict[str, Any] = {"va": "center", "color": "black", "family": family}
                ax.text(i + 0.6, y, shorten(label, room), ha="center", size=size, **style)
    ax.axvspan(at + 0.1, at + 1.1, color=CHOSEN, alpha=0.2, lw=0)
    lines, colours = zip(*edges)
    widths = [{REMOVED: 0.4, CHOSEN: 2.2}.get(colour, 1.1) for colour in colours]
    ax.add_collection(LineCollection(lines, colors=colours, linewidths=widths))
    lines, colours = zip(*boxes)
    thickness = 14 if rows <= 8 else 10.5
    ax.add_collection(
        LineCollection(lines, colors=colours, linewidths=thickness, capstyle="butt")
    )
    ax.plot([x for x, _ in dots], [y for _, y in dots], "o", color=REMOVED, markersize=3.5)
    ax.set(xlim=(0, len(steps) + 0.2), ylim=(rows - 0.4, -0.6))
    ax.axis("off")
    handles = [Patch(color=pale(colour)) for colour in fates().values()]
    fig.legend(handles, fates(), loc="lower right", ncols=4, borderaxespad=0)
    fig.text(
        0.005, 0.08 / height, tr("A column is a step, highest total on top. Dots are pruned.")
    )
    return fig
