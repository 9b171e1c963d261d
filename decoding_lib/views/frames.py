"""What an explorer shows: one function for each kind of step, from a Frame to HTML."""

from html import escape
from math import exp
from typing import Any, NamedTuple

from decoding_lib.engine.passages import legend, passage
from decoding_lib.engine.records import Step
from decoding_lib.markup.blocks import (
    bar,
    block,
    colour_key,
    grid,
    note,
    paragraph,
    percent,
    visible,
)
from decoding_lib.markup.palette import CHOSEN, FINISHED, KEPT, PENALTY, REMOVED, colour
from decoding_lib.models import Model, Tokens
from decoding_lib.views.tokens import candidate_bars, token_cell


class Frame(NamedTuple):
    model: Model
    prompt: Tokens
    values: dict[str, Any]  # of the controls
    steps: list[Any]  # as far as the run has got
    at: int  # the index of the step to look inside
    done: bool

    @property
    def step(self) -> Any:
        return self.steps[self.at]


def heading(frame: Frame, text: str) -> str:
    total = f" of {len(frame.steps)}" if frame.done else ""
    return block(f"<b>Step {frame.at + 1}{total}.</b> {escape(text)}", "margin-top:6px")


def text_so_far(frame: Frame) -> str:
    # A fixed least height keeps the bars below from jumping while the text grows.
    text = passage(frame.model, frame.prompt, frame.steps, marked=frame.at, breaks=False)
    return block(text, "min-height:62px") + legend()


def token_view(frame: Frame) -> str:
    """The text, and the distribution at one step."""
    step: Step = frame.step
    chose = f"Chose {frame.model.label(step.token)} (rank {step.rank:,}, {percent(step.prob)})."
    return text_so_far(frame) + heading(frame, chose) + candidate_bars(frame.model, step)


def contrastive_view(frame: Frame) -> str:
    """The text, and each candidate's confidence, penalty and score at one step."""
    step: Step = frame.step
    rows = [
        [
            token_cell(frame.model, token, token == step.token),
            bar(confidence, colour(True, token == step.token), f"{confidence:.2f}"),
            bar(penalty, PENALTY, f"{penalty:.2f}"),
            f"<b>{score:.3f}</b>" if token == step.token else f"{score:.3f}",
        ]
        for token, confidence, penalty, score in step.notes["contest"]
    ]
    alpha = step.notes["alpha"]
    rule = f"Score = {1 - alpha:.2f} × confidence − {alpha:.2f} × penalty. The highest wins."
    header = ["Candidate", "Confidence", "Penalty", "Score"]
    return text_so_far(frame) + heading(frame, rule) + grid(header, rows)


def beam_view(frame: Frame) -> str:
    """The beams at one step and, once the search has ended, the tree that led to them."""
    from decoding_lib.views.trees import beam_tree  # only this view needs matplotlib

    def text(tokens: Tokens) -> str:
        tail = "".join(frame.model.pieces(tokens))
        return f'<span style="white-space:pre-wrap">{visible(tail, breaks=False)}</span>'

    latest = frame.steps[-1]
    best = (latest.finished if frame.done else []) or latest.live or latest.finished
    start = "".join(frame.model.pieces(frame.prompt))[-300:]
    html = paragraph(f"<b>{visible(start)}</b>{text(best[0].tokens)}")
    if frame.done:
        title = f"Step {frame.at + 1} of {len(frame.steps)}: each path with its log-probability"
        html += beam_tree(frame.model, frame.prompt, frame.steps[: frame.at + 1], title).html()
    step = frame.step
    rows = [["live", f"{b.logprob:.2f}", "", text(b.tokens)] for b in step.live]
    rows += [
        ["finished", f"{b.logprob:.2f}", f"{b.score(step.length_penalty):.3f}", text(b.tokens)]
        for b in step.finished
    ]
    return html + grid(
        [
            "Beam",
            "Log&nbsp;prob.",
            "Score" if step.finished else "",
            f"Text at step {frame.at + 1}",
        ],
        rows,
    )


def speculative_view(frame: Frame) -> str:
    """The text coloured by where each token came from, and the pass that made one of them."""
    model, steps = frame.model, frame.steps
    fills = {"accepted": KEPT, "corrected": PENALTY, "extra": FINISHED}
    texts = model.pieces(frame.prompt + [step.token for step in steps])
    spans = [f"<b>{visible(''.join(texts[: len(frame.prompt)])[-600:])}</b>"]
    for i, (step, text) in enumerate(zip(steps, texts[len(frame.prompt) :])):
        style = f"border-bottom:4px solid {fills[step.notes['outcome']]}"
        style += ";background-color:rgba(230,159,0,0.4)" * (i == frame.at)
        spans.append(
            f'<span style="{style}" title="{step.notes["outcome"]}">{visible(text)}</span>'
        )
    passes = sum(step.notes["position"] == 0 for step in steps)
    html = block(paragraph("".join(spans)), "min-height:62px")
    html += colour_key(
        {
            "guess accepted": KEPT,
            "guess corrected": PENALTY,
            "no guess: an extra token": FINISHED,
        }
    )
    html += note(f"{len(steps)} tokens from {passes} passes of the target model.")

    first = frame.at - frame.step.notes["position"]
    made = [s for i, s in enumerate(steps[first:]) if s.notes["position"] == i]
    guesses = frame.step.notes["guesses"]
    rows = []
    for i in range(max(len(guesses), len(made))):
        row = [
            token_cell(model, guesses[i]) if i < len(guesses) else "<i>none</i>",
            "thrown away",
            "",
        ]
        if i < len(made):
            outcome = made[i].notes["outcome"]
            mark = f'<span style="color:{fills[outcome]}">■</span> {outcome}'
            row[1:] = mark, token_cell(model, made[i].token, first + i == frame.at)
        rows.append(row)
    return (
        html
        + heading(frame, "The pass that made this token:")
        + grid(["Guess", "Verdict", "Written"], rows)
    )


def constrained_view(frame: Frame) -> str:
    """The token view, with a warning if the text ran out of tokens."""
    cut_short = frame.done and frame.steps[-1].token not in frame.model.end_ids
    warning = note("Cut short: the length limit came before the text was whole.", PENALTY)
    return warning * cut_short + token_view(frame)


def shortlist_view(frame: Frame) -> str:
    """Every sample as far as it is written at one step, with the chosen one marked."""
    samples, best = frame.step
    winner = samples.index(best)
    rows = [
        [
            str(i + 1),
            bar(
                exp(each.mean_logprob),
                CHOSEN if i == winner else REMOVED,
                f"{each.mean_logprob:.2f}",
                100,
            ),
            f"<b>{visible(each.text)} ◀ chosen</b>" if i == winner else visible(each.text),
        ]
        for i, each in enumerate(samples)
    ]
    task = "".join(frame.model.pieces(frame.prompt)).split("\n\n")[-1][-300:]
    html = paragraph(f"<b>{visible(task)}</b> {visible(best.text)}") + heading(frame, "")
    return html + grid(["Sample", "Mean log-probability", "Text"], rows)
