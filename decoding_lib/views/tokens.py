"""Tokens and their probabilities as HTML: what an explorer can redraw in a millisecond."""

from html import escape

from decoding_lib.engine.records import Step
from decoding_lib.markup.blocks import Html, bar, block, colour_key, grid, percent
from decoding_lib.markup.palette import CHOSEN, FAINT, KEPT, REMOVED, colour
from decoding_lib.models import Model, Tokens

ROWS_SHOWN = 8


def token_cell(model: Model, token: int, chosen: bool = False) -> str:
    style = "display:inline-block;min-width:130px;font-family:monospace;white-space:nowrap"
    label = escape(model.label(token)[:24])
    return f'<span style="{style}">{f"<b>{label} ◀</b>" if chosen else label}</span>'


def candidate_bars(model: Model, step: Step, mark_chosen: bool = True) -> str:
    """The leading tokens, with a second column of bars if the filters changed anything."""
    chosen = step.token if mark_chosen else None
    promoted = sorted(step.candidates, key=lambda each: -each.final)[:3]
    shown = [
        each
        for i, each in enumerate(step.candidates)
        if i < ROWS_SHOWN or each.token == chosen or (each.kept and each in promoted)
    ]
    filtered = any(abs(each.final - each.prob) > 1e-6 for each in step.candidates)
    rows = []
    for each in shown:
        fill = colour(each.kept, each.token == chosen)
        after = bar(each.final, fill, percent(each.final) if each.kept else "removed")
        name = token_cell(model, each.token, each.token == chosen)
        rows.append([name, bar(each.prob, fill, percent(each.prob)), after])
    rest, final_rest = 1 - sum(e.prob for e in shown), 1 - sum(e.final for e in shown)
    others_kept = step.kept_count - sum(each.kept for each in shown)
    if rest > 1e-4 or others_kept:
        fill = KEPT if others_kept else REMOVED
        after = bar(final_rest, fill, percent(max(0, final_rest)) if others_kept else "removed")
        rows.append(["<i>all the others</i>", bar(rest, fill, percent(max(0, rest))), after])
    header = ["Next token", "The model's probability", "After the filters"][: 2 + filtered]
    html = grid(header, [row[: len(header)] for row in rows])
    if step.kept_mass < 1 - 1e-4:
        summary = f"Kept: {step.kept_count:,} of {model.vocab_size:,} tokens, holding "
        html += block(summary + escape(percent(step.kept_mass)) + " of the probability.")
        html += colour_key({"chosen": CHOSEN, "kept": KEPT, "removed": REMOVED})
    return html


def token_chips(model: Model, tokens: Tokens) -> Html:
    """Each token in a box, with its id underneath."""
    box = f"display:inline-block;text-align:center;border:1px solid {FAINT};border-radius:4px"
    chips = "".join(
        f'<span style="{box};padding:2px 6px;margin:2px;line-height:1.4">'
        f'<span style="font-family:monospace">{escape(model.label(token))}</span><br>'
        f'<span style="font-size:11px">{token}</span></span>'
        for token in tokens
    )
    return Html(block(chips), " ".join(f"[{model.label(token)} {token}]" for token in tokens))
