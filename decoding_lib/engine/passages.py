"""Steps as coloured text, which is how a result shows itself."""

from bisect import bisect_left
from collections.abc import Sequence
from html import escape

from decoding_lib.engine.records import Step
from decoding_lib.markup.blocks import block, paragraph, percent, visible
from decoding_lib.markup.palette import CHOSEN, FAINT, SURPRISE
from decoding_lib.models import Model, Tokens

SCALES = {
    "probability": ["50% or more", "10–50%", "1–10%", "0.1–1%", "under 0.1%"],
    "rank": ["1st", "2nd–10th", "11th–100th", "101st–1,000th", "lower"],
}
PROMPT_TOKENS_SHOWN = 60


def hover(model: Model, step: Step) -> str:
    lines = [
        f"{model.label(step.token)}  {percent(step.prob)}, rank {step.rank:,}",
        "Likeliest:",
    ]
    lines += [
        f"{model.label(each.token)}  {percent(each.prob)}" + ("" if each.kept else " (removed)")
        for each in step.candidates[:5]
    ]
    return escape("\n".join(lines))


def shade(step: Step, by: str) -> str:
    if by == "rank":
        return SURPRISE[bisect_left([1, 10, 100, 1000], step.rank)]
    return SURPRISE[bisect_left([-0.5, -0.1, -0.01, -0.001], -step.prob)]


def passage(
    model: Model,
    prompt: Tokens,
    steps: Sequence[Step],
    by: str = "probability",
    marked: int | None = None,
    breaks: bool = True,
) -> str:
    """The prompt in bold, then each token shaded by how unexpected it was."""
    texts = model.pieces(prompt + [step.token for step in steps])
    hidden = max(0, len(prompt) - PROMPT_TOKENS_SHOWN)
    start = "…" * bool(hidden) + "".join(texts[hidden : len(prompt)])
    start = start[:-1] + "␣" if start.endswith(" ") else start
    spans = [f"<b>{visible(start, breaks)}</b>"]
    for i, (step, text) in enumerate(zip(steps, texts[len(prompt) :])):
        style = f"background-color:{shade(step, by)}"
        if i == marked:
            style += f";border:2px solid {CHOSEN};border-radius:3px"
        spans.append(
            f'<span style="{style}" title="{hover(model, step)}">{visible(text, breaks)}</span>'
        )
    return paragraph("".join(spans))


def legend(by: str = "probability") -> str:
    box = f"padding:1px 6px;border:1px solid {FAINT}"
    keys = " ".join(
        f'<span style="background-color:{colour};{box}">{name}</span>'
        for colour, name in zip(SURPRISE, SCALES[by])
    )
    hint = "Hover over a token for the alternatives."
    return block(f"Token {by}: {keys} &nbsp;{hint}", "font-size:12px;line-height:2")
