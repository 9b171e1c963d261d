"""Speculative decoding: where each token came from, and the pass that made one of them."""

from decoding_lib.language import tr
from decoding_lib.markup.blocks import colour_key, grid, note
from decoding_lib.markup.palette import FINISHED, KEPT, PENALTY
from decoding_lib.views.frames import Frame, heading, text_so_far
from decoding_lib.views.tokens import token_cell

FILLS = {"accepted": KEPT, "corrected": PENALTY, "extra": FINISHED}


def speculative_view(frame: Frame) -> str:
    model, steps = frame.model, frame.steps
    names = {
        "accepted": tr("guess accepted"),
        "corrected": tr("guess corrected"),
        "extra": tr("no guess: an extra token"),
    }
    styles = [f"border-bottom:4px solid {FILLS[step.notes['outcome']]}" for step in steps]
    passes = sum(step.notes["position"] == 0 for step in steps)
    html = text_so_far(frame, styles=styles) + colour_key({names[k]: FILLS[k] for k in names})
    html += note(
        tr(
            "{count} tokens from {passes} passes of the target model.",
            count=len(steps),
            passes=passes,
        )
    )

    first = frame.at - frame.step.notes["position"]
    made = [s for i, s in enumerate(steps[first:]) if s.notes["position"] == i]
    guesses = frame.step.notes["guesses"]
    rows = []
    for i in range(max(len(guesses), len(made))):
        row = [token_cell(model, guesses[i]) if i < len(guesses) else "", tr("thrown away"), ""]
        if i < len(made):
            outcome = made[i].notes["outcome"]
            mark = f'<span style="color:{FILLS[outcome]}">■</span> {names[outcome]}'
            row[1:] = mark, token_cell(model, made[i].token, first + i == frame.at)
        rows.append(row)
    table = grid([tr("Guess"), tr("Verdict"), tr("Written")], rows)
    return html + heading(frame, tr("The pass that made this token:")) + table
