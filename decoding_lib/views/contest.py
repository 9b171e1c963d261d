"""Contrastive search: each candidate's score, and the earlier token that its penalty is for."""

from decoding_lib.engine.passages import badge
from decoding_lib.language import tr
from decoding_lib.markup.blocks import bar, grid, visible
from decoding_lib.markup.palette import PENALTY, colour
from decoding_lib.views.frames import Frame, caption, heading, last_words, text_so_far
from decoding_lib.views.tokens import token_cell


def contrastive_view(frame: Frame) -> str:
    model, step = frame.model, frame.step
    places, alpha = step.notes["most_like"], step.notes["alpha"]
    letters = {place: chr(ord("A") + i % 26) for i, place in enumerate(sorted({*places}))}
    rows = []
    for (token, confidence, penalty, score), place in zip(step.notes["contest"], places):
        won = token == step.token
        lead_in = visible(last_words(model, frame.before[:place], 14), False)
        twin = visible(model.label(frame.before[place]))
        rows.append(
            [
                token_cell(model, token, won),
                bar(confidence, colour(True, won), f"{confidence:.3f}", 90),
                f"{badge(letters[place])} {lead_in}<b>{twin}</b>",
                bar(penalty, PENALTY, f"{penalty:.3f}", 90),
                f"<b>{score:.3f}</b>" if won else f"{score:.3f}",
            ]
        )
    rule = tr(
        "Score = {weight:.2f} × confidence − {alpha:.2f} × penalty. The highest wins.",
        weight=1 - alpha,
        alpha=alpha,
    )
    header = [
        tr("Candidate"),
        tr("Confidence"),
        tr("The earlier token most like it"),
        tr("Penalty: how alike"),
        tr("Score"),
    ]
    key = tr(
        "Confidence is a candidate's probability. Its penalty is its likeness to an earlier token, "
        "going by the model's inner vectors, and a letter marks that token. Click a token to look "
        "at its step."
    )
    text = text_so_far(frame, styles=[""] * len(frame.steps), badges=letters)
    return text + caption(key) + heading(frame, rule) + grid(header, rows) + upset(frame)


def upset(frame: Frame) -> str:
    """A sentence, if the likeliest candidate lost."""
    favourite, place = frame.step.notes["contest"][0][0], frame.step.notes["most_like"][0]
    if favourite == frame.step.token:
        return ""
    favourite, twin, winner = map(
        frame.model.label, [favourite, frame.before[place], frame.step.token]
    )
    return caption(
        tr(
            "{favourite} is the likeliest, but too like the earlier {twin}, so {winner} wins.",
            favourite=favourite,
            twin=twin,
            winner=winner,
        )
    )
