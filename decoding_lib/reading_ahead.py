"""Lesson 10's prompt lookup, as a way to warm the cache for `generate`."""

from decoding_lib.engine.filtering import Filters
from decoding_lib.engine.records import Steps
from decoding_lib.models import Model, Tokens
from decoding_lib.models.base import split_source
from decoding_lib.strategies import greedy
from decoding_lib.strategies.speculative import look_up

AHEAD = 5  # guesses: a pass of up to six rows takes little longer than a pass of one


def greedy_ahead(model: Model, prompt: Tokens, max_new_tokens: int, filters: Filters) -> Steps:
    """Greedy search that, where the text repeats, has the model read its likely future too.

    The search is unchanged. It merely finds its next rows of logits in the model's cache.
    """
    text = list(prompt)
    guesses: Tokens = []
    for count, step in enumerate(greedy(model, prompt, max_new_tokens, filters), 1):
        text.append(step.token)
        if guesses[:1] == [step.token]:
            del guesses[0]
        else:
            own = split_source(text)[1]
            repeating = any(own[i : i + 3] == own[-3:] for i in range(len(own) - 3))
            guesses = look_up(own, min(AHEAD, max_new_tokens - count - 1)) if repeating else []
            if guesses and step.token not in model.end_ids:
                model.logits([text + guesses[:i] for i in range(len(guesses) + 1)])
        yield step
