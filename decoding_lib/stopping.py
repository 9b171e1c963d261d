"""Stop strings, for any strategy. As in transformers, the token that completes one is kept."""

from collections.abc import Callable, Container, Sequence
from functools import wraps
from typing import Any

from decoding_lib.engine.records import Steps
from decoding_lib.models import Model, Tokens
from decoding_lib.models.base import split_source
from decoding_lib.strategies.beam import Beams, set_aside


def completed(model: Model, tokens: Tokens, stop_strings: Sequence[str]) -> str | None:
    """The stop string that the last token completes. It may have begun in earlier tokens."""
    tokens, last = split_source(tokens)[1], len(model.token_bytes(tokens[-1]))
    for text in stop_strings:
        stop = text.encode()
        tail = b"".join(map(model.token_bytes, tokens[-len(stop) :]))
        if stop in tail[-(last + len(stop) - 1) :]:
            return text
    return None


def until_stop(
    strategy: Callable[..., Steps], stop_strings: Sequence[str]
) -> Callable[..., Steps]:
    @wraps(strategy)
    def stopping(model: Model, prompt: Tokens, **settings: Any) -> Steps:
        text = list(prompt)
        for step in strategy(model, prompt, **settings):
            yield step
            text.append(step.token)
            if completed(model, text, stop_strings):
                return

    return stopping


def finishing_at(
    model: Model, prompt: Tokens, stop_strings: Sequence[str]
) -> Callable[..., tuple[Beams, Beams]]:
    """A `finish` for beam search, under which a stop string ends a beam as end-of-text does."""

    def finish(
        ranked: Beams, finished: Beams, width: int, end_ids: Container[int], penalty: float
    ) -> tuple[Beams, Beams]:
        live = [
            (new, logprob)
            for new, logprob in ranked
            if new[-1] not in end_ids and not completed(model, prompt + new, stop_strings)
        ]
        ended = [beam for beam in ranked[:width] if beam not in live]
        return live[:width], set_aside(
            ended, finished, width, range(model.vocab_size), penalty
        )[1]

    return finish
