"""Best-of-n: every sample with its likelihood, votes and verdict, and why the winner won."""

from collections.abc import Callable
from functools import cache, partial
from math import exp

from decoding_lib.engine.filtering import name_of
from decoding_lib.language import tr
from decoding_lib.markup.blocks import bar, grid, note, paragraph, visible
from decoding_lib.markup.palette import CHOSEN, FINISHED, PENALTY, REMOVED
from decoding_lib.strategies.best_of_n import Sample, by_checker, by_likelihood, by_vote
from decoding_lib.views.frames import Frame, caption, heading


def shortlist_view(frame: Frame, passes: Callable[[str, str], bool] | None = None) -> str:
    """`passes(typed, text)` is the check. A control named `choose` gives the rule to explain."""
    samples, best = frame.step
    whole = frame.done and frame.at == len(frame.steps) - 1
    winner = samples.index(best) if whole else None
    check = cache(partial(passes, frame.typed)) if passes else None
    texts = [each.text for each in samples]
    rows = []
    for i, (text, mean_logprob) in enumerate(samples):
        fill = CHOSEN if i == winner else REMOVED
        row = [
            str(i + 1),
            f"<b>{visible(text)} ◀</b>" if i == winner else visible(text),
            bar(exp(mean_logprob), fill, f"{mean_logprob:.2f}", 70),
            str(texts.count(text)),
        ]
        rows.append(row + ([verdict(check(text)) if whole else ""] if check else []))
    header = ["", tr("Sample"), tr("Mean log-probability"), tr("Votes"), tr("Check")]
    key = tr(
        "A step adds a token to each sample. A text's votes are the samples that wrote it."
    )
    if passes and passes.__doc__:
        key += " " + tr("The check: {check}", check=passes.__doc__)
    table = grid(header[: len(rows[0])], rows) + caption(key)
    task = "".join(frame.model.pieces(frame.prompt)).split("\n\n")[-1][-300:]
    html = paragraph(f"<b>{visible(task)}</b> {visible(best.text) * whole}")
    if winner is None:
        return (
            html
            + heading(frame, tr("The samples are not finished, so none is chosen."))
            + table
        )
    html += heading(
        frame,
        why(
            name_of(frame.values["choose"]) if "choose" in frame.values else "",
            samples,
            best,
            check,
        ),
    )
    if check and not any(map(check, texts)):
        html += note(tr("No sample passed the check, so this answer fails it too."), PENALTY)
    elif check and not check(best.text):
        html += note(
            tr("This answer fails the check, although another sample passes."), PENALTY
        )
    return html + table


def verdict(passed: bool) -> str:
    fill, mark, word = (FINISHED, "✔", tr("passes")) if passed else (PENALTY, "✘", tr("fails"))
    return f'<span style="color:{fill}">{mark}</span>&nbsp;{word}'


def why(
    chooser: str,
    samples: list[Sample],
    best: Sample,
    check: Callable[[str], bool] | None,
) -> str:
    texts = [each.text for each in samples]
    votes, passing = texts.count(best.text), sum(map(check, texts)) if check else 0
    if chooser == "by_likelihood":
        right, reason = by_likelihood(samples), tr("It has the highest mean log-probability.")
    elif chooser == "by_vote":
        right, reason = by_vote(samples), tr("No two samples agree, so the first is taken.")
        if votes > 1:
            reason = tr("It has {votes} votes, and no text has more.", votes=votes)
    elif chooser == "by_checker" and check:
        right, reason = (
            by_checker(samples, check),
            tr("None passes, so the likeliest is taken."),
        )
        if passing == 1:
            reason = tr("It is the only one that passes.")
        elif passing:
            reason = tr("It is the likeliest of the {count} that pass.", count=passing)
    else:
        right, reason = best, ""
    if right != best:  # the learner's own function chose
        reason = tr(
            "By the rule, sample {number} should have.", number=samples.index(right) + 1
        )
    return tr("Sample {number} wins.", number=samples.index(best) + 1) + " " + reason
