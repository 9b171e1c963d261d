"""The explorer for filters: what each was given, where it cut, and what it left."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from html import escape
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from decoding_lib.engine.filtering import Filter, Filters, as_list, name_of
from decoding_lib.engine.passages import legend
from decoding_lib.engine.records import Steps, best_ids, describe
from decoding_lib.language import tr
from decoding_lib.markup.blocks import block, percent
from decoding_lib.models import Model, Tokens
from decoding_lib.strategies import sample
from decoding_lib.views import curves
from decoding_lib.views.controls import Seed
from decoding_lib.views.explorer import Explorer
from decoding_lib.views.frames import Frame, caption, heading, last_words, text_so_far
from decoding_lib.views.picture import Picture
from decoding_lib.views.tokens import candidate_table, mass_bar, token_count

CARD = "display:inline-block;vertical-align:top;width:400px;margin:0 14px 8px 0"
TAIL = 1000  # the rank past which the lessons speak of the tail


class Stage(NamedTuple):
    """One filter at one step."""

    name: str
    settings: dict[str, Any]
    given: Tensor
    left: Tensor


def filter_explorer(
    model: Model, text: str, chain: Callable[..., Filters], length: int = 30, **options: Any
) -> Explorer:
    """Samples under the filters `chain(**values)`. The options are those of `Explorer`."""

    def decode(prompt: Tokens, seed: int, **values: Any) -> Steps:
        filters = as_list(chain(**values))
        rows: list[Tensor] = []

        def tap(logits: Tensor) -> Tensor:  # running a filter again might flip another coin
            rows.append(logits)
            return logits

        tapped: list[Filter] = [tap, *(each for one in filters for each in (one, tap))]
        for step in sample(model, prompt, length, tapped, seed):
            stages = [
                Stage(name_of(one), getattr(one, "keywords", {}), given, left)
                for one, given, left in zip(filters, rows, rows[1:])
            ]
            yield replace(step, notes={"stages": stages, "rows": (rows[0], rows[-1])})
            rows.clear()

    return Explorer(model, text, decode, stages_view, **options, seed=Seed())


def stages_view(frame: Frame) -> str:
    idle, cards = [], []
    for number, stage in enumerate(frame.step.notes["stages"], 1):
        title, how = rule_of(stage)
        if stage.given.equal(stage.left):
            idle.append(
                tr(
                    "Filter {number}, {title}, changed nothing here: it was given {tokens}, "
                    "and kept them all.",
                    number=number,
                    title=title,
                    tokens=token_count(int(stage.given.isfinite().sum())),
                )
            )
        else:
            name = tr("Filter {number}: {title}.", number=number, title=title)
            words = f"<b>{escape(name)}</b> {escape(how)}"
            picture = frame.figure(number, partial(curve_of, frame.model, stage))
            text = block(words, "font-size:13px;line-height:1.5;min-height:40px")
            cards.append(text + picture + effect_of(stage))
    cards.append(tokens_at_the_cut(frame))
    columns = "".join(block(card, CARD) for card in cards)
    choice = tr(
        "After “{text}”, {token} was drawn at random, by weight, from what the filters left.",
        text=last_words(frame.model, frame.before, 24),
        token=frame.model.label(frame.step.token),
    )
    top = text_so_far(frame) + legend(clickable=True) + heading(frame, choice)
    return top + "".join(map(caption, idle)) + block(columns)


def rule_of(stage: Stage) -> tuple[str, str]:
    """The filter's title, and its rule in a sentence."""
    match stage.name, stage.settings:
        case "temperature", {"t": 0}:
            return tr("temperature {t:g}", t=0), tr("It keeps only the likeliest token.")
        case "temperature", {"t": t}:
            sharper = tr("It divides the scores (logits) by {t:g}, so the leaders gain.", t=t)
            flatter = tr("It divides the scores (logits) by {t:g}, so the tail gains.", t=t)
            return tr("temperature {t:g}", t=t), sharper if t < 1 else flatter
        case "top_k", {"k": k}:
            how = tr("It keeps the {k:,} likeliest tokens, whatever they add up to.", k=k)
            return f"top-k {k:,}", how
        case "top_p", {"p": p}:
            how = tr("It keeps the likeliest tokens until their total reaches {p:.0%}.", p=p)
            return f"top-p {p:g}", how
        case "min_p", {"p": p}:
            best = float(stage.given.softmax(-1).max())
            return f"min-p {p:g}", tr(
                "A token needs {p:g} times the favourite's {best}: a floor of {floor}.",
                p=p,
                best=percent(best),
                floor=percent(p * best),
            )
        case "repetition_penalty", {"penalty": penalty}:
            title = tr("repetition penalty {penalty:g}", penalty=penalty)
            return title, tr("It lowers each token that the text already has.")
    return stage.name, ""


def effect_of(stage: Stage) -> str:
    if not stage.left.isfinite().any():
        return caption(tr("It removed every token."))
    seen = describe(stage.given, stage.left)
    given = token_count(seen.kept_count + seen.removed_count)
    if seen.removed_count:
        return caption(
            tr("It was given {tokens}, and rescales what it keeps.", tokens=given)
        ) + mass_bar(seen)
    before, after = (np.sort(row.softmax(-1).numpy())[::-1] for row in stage[2:])
    text = tr(
        "It was given {tokens}, and removed none. The favourite's share went from {a} to {b}.",
        tokens=given,
        a=percent(before[0]),
        b=percent(after[0]),
    )
    if seen.kept_count > TAIL:
        a, b = (percent(probs[TAIL:].sum(), certain=False) for probs in (before, after))
        text += " " + tr("The tail's, past rank 1,000, went from {a} to {b}.", a=a, b=b)
    return caption(text)


def curve_of(model: Model, stage: Stage) -> Picture:
    order = best_ids(stage.given, len(stage.given))
    before, after = (row.double().softmax(-1)[order].numpy() for row in stage[2:])
    kept = stage.left[order].isfinite().numpy()
    count = int(kept.sum())
    cut = None
    if 0 < count < len(kept) and kept[:count].all():
        cut = curves.Cut(count, model.label(order[count - 1]), model.label(order[count]))
    p = stage.settings.get("p")
    if kept.all():
        return curves.reshaped(before, after, model.vocab_size)
    if stage.name == "min_p" and p:
        return curves.above_floor(before, p * before[0], cut, model.vocab_size)
    level = p if stage.name == "top_p" else None
    return curves.running_total(before, kept, level, cut, model.vocab_size)


def tokens_at_the_cut(frame: Frame) -> str:
    """Across the last filter that removed any. If none did, across them all."""
    stages, titles = frame.step.notes["stages"], []
    given, left = frame.step.notes["rows"]
    for stage in stages:
        if (stage.given.isfinite() & stage.left.isinf()).any():
            given, left = stage.given, stage.left
            titles = [tr("Before the cut"), tr("After it")]
    kept = left.isfinite()
    last_kept = best_ids((-left).masked_fill(~kept, -np.inf), 2) if titles else []
    first_removed = best_ids(given.masked_fill(kept, -np.inf), 3)
    seen = describe(given, left, frame.step.token, *last_kept, *first_removed)
    ranks = {c.token: 1 + int((given > given[c.token]).sum()) for c in seen.candidates}
    rows = 4 if titles else 8
    return candidate_table(
        frame.model, seen, frame.step.token, rows, 46, ranks, last_kept, titles
    )
