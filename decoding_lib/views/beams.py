"""Beam search: the whole search, then the sums at one step, then the finished beams."""

from functools import partial
from os.path import commonprefix

from decoding_lib.engine.passages import clickable
from decoding_lib.engine.records import Beam, BeamStep
from decoding_lib.language import tr
from decoding_lib.markup.blocks import block, grid, paragraph, rule, visible
from decoding_lib.markup.palette import CHOSEN, FINISHED, KEPT, REMOVED
from decoding_lib.models import Model, Tokens
from decoding_lib.views.frames import Frame, caption, heading
from decoding_lib.views.tokens import token_cell
from decoding_lib.views.trees import beam_map, own_logprobs


def beam_view(frame: Frame) -> str:
    model, latest = frame.model, frame.steps[-1]
    best = ((latest.finished if frame.done else []) or latest.live or latest.finished)[0].tokens
    pieces = model.pieces(frame.prompt + best, whole=True)[len(frame.prompt) :]
    text = "".join(clickable(piece, i, frame.at) for i, piece in enumerate(pieces))
    prompt = "".join(model.pieces(frame.prompt))[-200:]
    label = tr("The best text at the end of the search. Click a token to look at its step.")
    html = caption(label if frame.done else tr("The best text so far."))
    html += paragraph(f"<b>{visible(prompt, False)}</b>{text}")
    html += frame.figure("map", partial(beam_map, model, frame.steps, best, frame.at))
    enlarged = sums(frame, best) + finished_beams(model, frame.step)
    return html + block(enlarged, f"border:2px solid {CHOSEN};border-radius:6px;padding:0 10px")


def beam_text(model: Model, tokens: Tokens, rivals: list[Beam]) -> str:
    """A long text is cut to the part where it differs from its rivals, and its end."""
    text = "".join(model.pieces(tokens, whole=True))
    if len(text) > 36:
        shared = commonprefix(
            ["".join(model.pieces(beam.tokens, whole=True)) for beam in rivals]
        )
        start = min(max(0, len(shared) - 6), len(text) - 34)
        rest = text[start:]
        text = "…" * bool(start) + (rest if len(rest) <= 36 else f"{rest[:20]}…{rest[-14:]}")
    return (
        f'<span style="white-space:pre">{visible(text, False)}</span>'
        if tokens
        else tr("(the prompt)")
    )


def number(value: float, digits: int) -> str:
    return f"{value:.{digits}f}".replace("-", "−")


def sums(frame: Frame, best: Tokens) -> str:
    model, step = frame.model, frame.step
    earlier = frame.steps[frame.at - 1].live if frame.at else [Beam([], 0.0)]
    totals = {tuple(beam.tokens): beam.logprob for beam in earlier}
    scores = {beam.logprob for beam in step.ranked}
    # Enough decimals to tell why one is ahead of another.
    digits = next((n for n in (2, 3) if len({round(s, n) for s in scores}) == len(scores)), 4)
    staying = [i for i, beam in enumerate(step.ranked, 1) if beam in step.live + step.finished]
    rows = []
    for beam, own in zip(step.ranked, own_logprobs(model, frame.prompt, step.ranked)):
        fate, fill = tr("pruned"), REMOVED
        if beam in step.live:
            fate, fill = tr("goes on"), KEPT
        elif beam in step.finished:
            fate, fill = tr("finished"), FINISHED
            if beam.tokens[-1] not in model.end_ids:
                fate = tr("at the limit")
        fill = CHOSEN if beam.tokens == best[: len(beam.tokens)] else fill
        rows.append(
            [
                beam_text(model, beam.tokens[:-1], earlier),
                number(totals.get(tuple(beam.tokens[:-1]), 0), digits),
                token_cell(model, beam.tokens[-1]),
                f"+ ({number(own, digits)})",
                f"= <b>{number(beam.logprob, digits)}</b>",
                block(f'<span style="color:{fill}">■</span> {fate}', "white-space:nowrap"),
            ]
        )
    count = len(earlier) * model.vocab_size
    rows.insert(
        max(staying, default=0),
        [rule(tr("the cut: the rest of the {count:,} extensions are pruned", count=count))],
    )
    how = tr("Each text so far, a beam, is extended by every token. The totals nearest 0 stay.")
    header = [
        tr("Beam so far"),
        tr("Its total"),
        tr("Next token"),
        tr("Log-probability"),
        tr("New total"),
        "",
    ]
    return heading(frame, how) + grid(header, rows)


def finished_beams(model: Model, step: BeamStep) -> str:
    if not step.finished:
        return ""
    rows = [
        [
            beam_text(model, beam.tokens, step.finished),
            number(beam.logprob, 2),
            f"÷ {len(beam.tokens)}<sup>{step.length_penalty:g}</sup>",
            f"= <b>{number(beam.score(step.length_penalty), 3)}</b>",
        ]
        for beam in step.finished
    ]
    header = [
        tr("Finished so far, best first"),
        tr("Total"),
        tr("Length<sup>λ</sup>"),
        tr("Score"),
    ]
    how = tr(
        "Ended texts compete by score: the total, over the length to the power λ. The length "
        "penalty λ is {penalty:g}. "
        "Only the best are kept.",
        penalty=step.length_penalty,
    )
    return caption(how) + grid(header, rows)
