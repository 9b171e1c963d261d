"""Where texts differ, for a reader who need not know their language, and which one agrees most."""

from collections.abc import Callable, Iterator, Mapping
from difflib import SequenceMatcher
from functools import partial
from typing import Any

from decoding_lib.filters import temperature
from decoding_lib.language import tr
from decoding_lib.markup.blocks import Html, bar, grid, visible
from decoding_lib.markup.palette import CHOSEN, REMOVED
from decoding_lib.models import Model, Tokens
from decoding_lib.strategies.best_of_n import samples_together
from decoding_lib.views.controls import Seed, slider
from decoding_lib.views.explorer import LAST, Explorer
from decoding_lib.views.frames import Frame, caption, heading

Similarity = Callable[[str, str], float]
LENGTH = 48


def marked(text: str, other: str) -> str:
    """The text, with the words marked that the other does not have in that place."""
    words = text.split()
    blocks = SequenceMatcher(None, words, other.split(), autojunk=False).get_matching_blocks()
    same = {start + i for start, _, size in blocks for i in range(size)}
    mark = '<u style="background-color:rgba(230,159,0,0.35)">{}</u>'
    return " ".join(
        visible(word) if i in same else mark.format(visible(word))
        for i, word in enumerate(words)
    )


def against(reference: str, texts: Mapping[str, str], score: Similarity) -> Html:
    """Each text with its score, marked where it departs from the reference."""
    rows = [[tr("reference"), visible(reference), ""]]
    rows += [
        [visible(k), marked(t, reference), f"{score(t, reference):.0f}"]
        for k, t in texts.items()
    ]
    plain = "\n".join(f"[{name}] {text}" for name, text in texts.items())
    return Html(grid(["", tr("Marked: not as in the reference"), tr("Score")], rows), plain)


def consensus_explorer(
    model: Model, text: str, choose: Callable[..., str], similarity: Similarity, **options: Any
) -> Explorer:
    """`choose(texts, similarity)` picks among the samples. The options are those of `Explorer`."""

    def decode(prompt: Tokens, n: int, t: float, seed: int) -> Iterator[list[Tokens]]:
        heat = [partial(temperature, t=t)]
        for traces in samples_together(model, [prompt] * n, LENGTH, heat, seed):
            yield [[step.token for step in steps] for steps in traces]

    def view(frame: Frame) -> str:
        texts = [model.decode(tokens).strip() for tokens in frame.step]
        if not frame.done or frame.at < len(frame.steps) - 1:
            rows = [[str(i), visible(text)] for i, text in enumerate(texts, 1)]
            unfinished = tr("The samples are not finished, so none is chosen.")
            return heading(frame, unfinished) + grid(["", tr("Sample")], rows)
        winner = texts.index(choose(texts, similarity))
        rows = []
        for i, text in enumerate(texts):
            others = texts[:i] + texts[i + 1 :]
            mean = sum(similarity(text, other) for other in others) / len(others)
            shown = f"<b>{visible(text)} ◀</b>" if i == winner else marked(text, texts[winner])
            fill = CHOSEN if i == winner else REMOVED
            rows.append([str(i + 1), shown, bar(mean / 100, fill, f"{mean:.1f}", 90)])
        key = tr(
            "Agreement is a sample's score against each of the rest. Marked words differ from "
            "the winner's."
        )
        if cut := sum(tokens[-1] not in model.end_ids for tokens in frame.step):
            key += " " + tr(
                "Cut short at {limit} tokens: {cut} of them.", limit=LENGTH, cut=cut
            )
        header = ["", tr("Sample"), tr("Mean agreement")]
        wins = tr("Sample {number} wins.", number=winner + 1)
        return heading(frame, wins) + grid(header, rows) + caption(key)

    n, t = slider(tr("samples, n"), 2, 16, 8), slider(tr("temperature"), 0, 1.5, 0.7, 0.1)
    return Explorer(model, text, decode, view, LAST, **options, n=n, t=t, seed=Seed())
