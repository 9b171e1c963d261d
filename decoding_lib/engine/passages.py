"""Steps as coloured text, which is how a result shows itself."""

import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from html import escape
from itertools import groupby

from decoding_lib.engine.records import Step
from decoding_lib.language import tr
from decoding_lib.markup.blocks import block, paragraph, percent, visible
from decoding_lib.markup.palette import CHOSEN, FAINT, PENALTY, SURPRISE
from decoding_lib.models import Model, Tokens

PROMPT_TOKENS_SHOWN = 60


def hover(model: Model, step: Step) -> str:
    chance = tr("{prob}, rank {rank:,}", prob=percent(step.prob), rank=step.rank)
    lines = [f"{model.label(step.token)}  {chance}", tr("Likeliest:")]
    for each in step.candidates[:5]:
        fate = "" if each.kept else f" ({tr('removed')})"
        lines.append(f"{model.label(each.token)}  {percent(each.prob)}{fate}")
    return escape("\n".join(lines))


def shade(step: Step, by: str) -> str:
    if by == "rank":
        return SURPRISE[bisect_left([1, 10, 100, 1000], step.rank)]
    return SURPRISE[bisect_left([-0.5, -0.1, -0.01, -0.001], -step.prob)]


def clickable(
    text: str, step: int, marked: int | None, style: str = "", title: str = ""
) -> str:
    """One token's text. In an explorer, which marks a step, a click on it goes to its step."""
    link = ""
    if marked is not None:
        link, style = f' data-step="{step + 1}"', f"cursor:pointer;{style}"
        style += f";border:2px solid {CHOSEN};border-radius:3px" * (step == marked)
    return f'<span{link} style="{style}" title="{title}">{visible(text, marked is None)}</span>'


def badge(letter: str) -> str:
    look = f"background-color:{PENALTY};color:white;border-radius:3px;padding:0 4px"
    return f'<b style="{look};font-size:12px">{letter}</b>'


def passage(
    model: Model,
    prompt: Tokens,
    steps: Sequence[Step],
    by: str = "probability",
    marked: int | None = None,
    styles: Sequence[str] = (),
    badges: Mapping[int, str] | None = None,
) -> str:
    """The prompt in bold, then each token shaded by how unexpected it was, or in its own style.

    `badges` puts a letter on the tokens at some positions of the whole text.
    """
    texts, badges = model.pieces(prompt + [step.token for step in steps]), badges or {}
    last = len(prompt) - 1
    texts[last] = re.sub(" $", "␣", texts[last])
    spans = [visible(text, marked is None) for text in texts[: len(prompt)]]
    styles = styles or [f"background-color:{shade(step, by)}" for step in steps]
    for i, (step, text, style) in enumerate(zip(steps, texts[len(prompt) :], styles)):
        spans.append(clickable(text, i, marked, style, hover(model, step)))
    for place, letter in badges.items():
        spans[place] = f'<span style="border-bottom:3px solid {PENALTY}">{spans[place]}</span>'
        spans[place] += badge(letter)
    # Of a long prompt: its end, and the surroundings of each badge.
    shown = {*range(len(prompt) - PROMPT_TOKENS_SHOWN, len(prompt))}
    shown |= {place + step for place in badges for step in range(-3, 4)}
    runs = groupby(range(len(prompt)), shown.__contains__)
    start = "".join("".join(spans[i] for i in run) if show else "…" for show, run in runs)
    return paragraph(f"<b>{start}</b>" + "".join(spans[len(prompt) :]))


def legend(by: str = "probability", clickable: bool = False) -> str:
    name, scale = (
        tr("Token probability:"),
        [tr("50% or more"), "10–50%", "1–10%", "0.1–1%", tr("under 0.1%")],
    )
    if by == "rank":
        name, scale = tr("Token rank:"), ["1", "2–10", "11–100", "101–1,000", tr("lower")]
    box = f"padding:1px 6px;border:1px solid {FAINT}"
    keys = " ".join(
        f'<span style="background-color:{colour};{box}">{band}</span>'
        for colour, band in zip(SURPRISE, scale)
    )
    hint = tr("Hover over a token for the alternatives.")
    if clickable:
        hint = tr("Click a token to look at its step.")
    return block(f"{name} {keys} &nbsp;{hint}", "font-size:12px;line-height:2")
