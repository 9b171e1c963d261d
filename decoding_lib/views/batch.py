"""Lesson 13's explorer: what a learner's `generate` gives the network at each step."""

from collections.abc import Callable, Iterator
from html import escape
from typing import Any, NamedTuple

from decoding_lib.engine.runners import run
from decoding_lib.language import tr
from decoding_lib.markup.blocks import block, colour_key, grid, visible
from decoding_lib.markup.palette import CHOSEN, FINISHED, KEPT, PENALTY, REMOVED
from decoding_lib.models import Model, Tokens
from decoding_lib.models.watching import watching
from decoding_lib.strategies import greedy
from decoding_lib.views.controls import menu
from decoding_lib.views.explorer import Explorer
from decoding_lib.views.frames import Frame, caption, heading, last_words

STEPS, MOST_PROMPTS, COLUMNS = 6, 8, 12


class Call(NamedTuple):
    """One pass, with a row for each prompt."""

    ids: list[Tokens]
    mask: list[Tokens] | None
    positions: list[Tokens] | None
    chosen: Tokens


def lines_of(model: Model, text: str) -> list[Tokens]:
    lines = [line for line in text.splitlines() if line.strip()] or [""]
    if len(lines) > MOST_PROMPTS:
        raise ValueError(tr("The limit is {count} prompts, one a line.", count=MOST_PROMPTS))
    return [model.encode(line) for line in lines]


def batch_explorer(
    model: Model, network: Any, text: str, generate: Callable[..., Any]
) -> Explorer:
    """`model` labels the tokens of `network`, and says what each prompt gives by itself."""

    def decode(prompt: Tokens, withheld: tuple[str, ...]) -> Iterator[Call]:
        model.check_room(prompt, STEPS)
        prompts, end_id = lines_of(model, model.decode(prompt)), min(model.end_ids)
        steps = generate(network, prompts, lambda row: int(row.argmax()), STEPS, end_id)
        while True:
            with watching(network, withheld) as calls:  # not across the yield: cells run there
                chosen = next(steps, None)
            if chosen is None:
                return
            given = [calls[-1].get(name) for name in ("attention_mask", "position_ids")]
            mask, positions = (None if each is None else each.tolist() for each in given)
            yield Call(calls[-1]["input_ids"].tolist(), mask, positions, chosen)

    options = {
        tr("nothing"): (),
        tr("the mask"): ("attention_mask",),
        tr("the positions"): ("position_ids",),
    }
    explorer = Explorer(
        model, text, decode, batch_view, 3, withheld=menu(tr("leave out"), options)
    )
    explorer.prompt_box.rows = 3
    return explorer


def box(label: str, number: object, fill: str, step: int) -> str:
    look = f"border-bottom:4px solid {fill};padding:0 2px;white-space:nowrap;cursor:pointer"
    text = f"<code>{escape(label[:14])}</code><br><small>{number}&nbsp;</small>"
    return f'<div data-step="{step}" style="{look};font-size:12px;line-height:1.3">{text}</div>'


def batch_view(frame: Frame) -> str:
    model, calls, now = frame.model, frame.steps[: frame.at + 1], frame.step
    rows, texts = [], []
    for i, prompt in enumerate(lines_of(model, model.decode(frame.prompt))):
        read = [
            (
                token,
                call.positions[i % len(call.positions)][j] if call.positions else None,
                step,
            )
            for step, call in enumerate(calls, 1)
            for j, token in enumerate(call.ids[i])
        ]
        cells = []
        for column, (token, position, step) in enumerate(read):
            hidden = now.mask and not all(now.mask[i][column : column + 1])
            fill = REMOVED if hidden else CHOSEN if step == len(calls) else KEPT
            label = "·" if hidden else model.label(token)
            cells.append(box(label, column if position is None else position, fill, step))
        chosen = box(model.label(now.chosen[i]), "", FINISHED, len(calls) + 1)
        rows.append([*["…"] * (len(cells) > COLUMNS), *cells[-COLUMNS:], "→", chosen])
        written = [call.chosen[i] for call in frame.steps]
        alone = run(greedy, model, prompt, max_new_tokens=STEPS).token_ids if frame.done else []
        fill, verdict = FINISHED, tr("the same")
        if written[: len(alone)] != alone:
            fill, verdict = PENALTY, visible(model.decode(alone), False)
        text = f"<b>{visible(last_words(model, prompt, 30))}</b>"
        text += visible(model.decode(written), False)
        texts.append([text, f'<span style="color:{fill}">■</span> {verdict}' * frame.done])
    how = tr("Tokens read in each row: {count}. A number is a position.", count=len(now.ids[0]))
    key = {
        tr("hidden by the mask"): REMOVED,
        tr("in the cache"): KEPT,
        tr("read in this pass"): CHOSEN,
        tr("chosen"): FINISHED,
    }
    return (
        heading(frame, how)
        + block(grid([], rows), "overflow-x:auto")
        + colour_key(key)
        + caption(tr("Click a token to look at the step that read it."))
        + grid([tr("In the batch"), tr("Each prompt by itself")], texts)
    )
