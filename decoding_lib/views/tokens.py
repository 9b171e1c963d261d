"""Tokens and their probabilities as HTML: what an explorer can redraw in a millisecond."""

from collections.abc import Mapping, Sequence
from html import escape

from decoding_lib.engine.records import Candidate, Distribution, Step
from decoding_lib.language import tr
from decoding_lib.markup.blocks import Html, bar, block, grid, percent, rule
from decoding_lib.markup.palette import FAINT, KEPT, REMOVED, colour
from decoding_lib.models import Model, Tokens

ROWS_SHOWN = 8


def token_count(count: int) -> str:
    return tr("1 token") if count == 1 else tr("{count:,} tokens", count=count)


def token_cell(model: Model, token: int, chosen: bool = False) -> str:
    style = "display:inline-block;min-width:100px;font-family:monospace;white-space:nowrap"
    label = escape(model.label(token)[:24])
    return f'<span style="{style}">{f"<b>{label} ◀</b>" if chosen else label}</span>'


def mass_bar(seen: Distribution) -> str:
    """All the probability as one bar, split into what was kept and what was removed."""
    parts = [
        (tr("kept"), seen.kept_count, seen.kept_mass, KEPT),
        (tr("removed"), seen.removed_count, 1 - seen.kept_mass, REMOVED),
    ]
    strip = "".join(
        f'<span style="display:inline-block;height:12px;width:{2 + 376 * mass:.0f}px;'
        f'background-color:{fill}"></span>'
        for _, _, mass, fill in parts
    )
    labels = "<br>".join(
        f'<span style="color:{fill}">■</span> <b>{name}</b> '
        + escape(
            tr(
                "{tokens}, with {mass} of the probability",
                tokens=token_count(count),
                mass=percent(mass, certain=False),
            )
        )
        for name, count, mass, fill in parts
    )
    return block(f"{strip}<br>{labels}", "font-size:13px;line-height:1.4;white-space:nowrap")


def candidate_table(
    model: Model,
    seen: Distribution,
    chosen: int | None,
    rows: int = ROWS_SHOWN,
    width: int = 200,
    ranks: Mapping[int, int] | None = None,
    last_kept: Sequence[int] = (),
    titles: Sequence[str] = (),
) -> str:
    """The leading tokens that were kept and, below the cut, the leading ones that were not."""
    kept = sorted((c for c in seen.candidates if c.kept), key=lambda c: -c.final)
    head = [c for i, c in enumerate(kept) if i < rows or c.token == chosen]
    edge = [c for c in kept if c.token in last_kept and c not in head]
    removed = [c for c in seen.candidates if not c.kept and c.prob][:3]
    filtered = bool(seen.removed_count) or any(abs(c.final - c.prob) > 1e-6 for c in kept)
    # The leader fills the room, however flat the distribution. A cut rescales all that it keeps.
    tops = [max(c.prob for c in seen.candidates), kept[0].final]
    tops = tops if seen.removed_count else [max(tops)] * 2

    def row(each: Candidate) -> list[str]:
        fill, rank = colour(each.kept, each.token == chosen), (ranks or {}).get(each.token)
        before, after = (
            bar(p / top, fill, percent(p), width)
            for p, top in zip((each.prob, each.final), tops)
        )
        name = token_cell(model, each.token, each.token == chosen)
        return [f"{rank:,}" if rank else "", name, before, after if each.kept else "0"]

    def others(
        count: int, mass: float, final: float, shown: list[Candidate]
    ) -> list[list[str]]:
        name = tr("other {count:,}", count=count - len(shown))
        before, after = mass - sum(c.prob for c in shown), final - sum(c.final for c in shown)
        cells = [name, percent(before, False), percent(after, False) if final else "0"]
        return [
            ["", *(f'<i style="white-space:nowrap">{escape(cell)}</i>' for cell in cells)]
        ] * (count > len(shown))

    table = [*map(row, head), *others(seen.kept_count, seen.kept_mass, 1, head + edge)]
    table += map(row, edge)
    if seen.removed_count:
        table += [[rule(tr("the cut: all below are removed"))], *map(row, removed)]
        table += others(seen.removed_count, 1 - seen.kept_mass, 0, removed)
    header = [
        tr("Rank"),
        tr("Next token"),
        *(titles or [tr("Probability"), tr("After filters")]),
    ]
    columns = slice(0 if ranks else 1, 3 + filtered)
    return grid(header[columns], [r[columns] if len(r) > 1 else r for r in table])


def candidate_bars(model: Model, step: Step, mark_chosen: bool = True) -> str:
    """The distribution at one step, and how much of it the filters removed."""
    table = candidate_table(model, step, step.token if mark_chosen else None)
    return (mass_bar(step) if step.removed_count else "") + table


def token_chips(model: Model, tokens: Tokens) -> Html:
    """Each token in a box, with its id. It stays readable where styles are stripped."""
    box = f"display:inline-block;border:1px solid {FAINT};border-radius:4px;padding:2px 5px"
    chips = " ".join(
        f'<span style="{box};margin:2px 0;line-height:1.5">'
        f"<code>{escape(model.label(token))}</code><sub>&nbsp;{token}</sub></span>"
        for token in tokens
    )
    return Html(block(chips), " ".join(f"[{model.label(token)} {token}]" for token in tokens))
