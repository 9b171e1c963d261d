"""The loop that writes one token at a time, and its simplest use: greedy search."""

from collections.abc import Callable, Iterator
from functools import partial

from torch import Tensor

from decoding_lib.engine.filtering import Filters, Seed, with_filters
from decoding_lib.engine.records import Steps, record
from decoding_lib.models import Model, Tokens

Choose = Callable[[Tensor, Tokens], int]


def write(model: Model, prompt: Tokens, choose: Choose, max_new_tokens: int) -> Iterator[int]:
    """Continue the prompt, and yield each new token's id."""
    tokens = prompt
    for _ in range(max_new_tokens):
        logits = model.logits([tokens])[0]  # 1. score
        token = choose(logits, tokens)  # 2. choose
        tokens = tokens + [token]  # 3. append, to a new list: the prompt is the caller's
        yield token
        if token in model.end_ids:  # 4. stop
            break


def greedy_search(model: Model, prompt: Tokens, max_new_tokens: int) -> Iterator[int]:
    """Yield the likeliest token at every step."""

    def likeliest(logits: Tensor, tokens: Tokens) -> int:
        return int(logits.argmax())

    yield from write(model, prompt, likeliest, max_new_tokens)


def greedy(
    model: Model,
    prompt: Tokens,
    max_new_tokens: int = 20,
    filters: Filters = (),
    seed: Seed = 0,
) -> Steps:
    """Greedy search, step by step. The seed serves only a filter that draws."""
    model.check_room(prompt, max_new_tokens)
    search = partial(greedy_search, prompt=prompt, max_new_tokens=max_new_tokens)
    for token, logits, filtered in with_filters(search, model, prompt, filters, seed):
        yield record(token, logits, filtered)
