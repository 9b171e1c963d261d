"""Sampling: draw each token at random, weighted by its probability."""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from torch import Tensor, from_numpy

from decoding_lib.engine.filtering import Filters, Seed, with_filters
from decoding_lib.engine.records import Steps, record
from decoding_lib.models import Model, Tokens
from decoding_lib.strategies.loop import write


def draw(logits: Tensor, rng: np.random.Generator) -> int:
    """Pick a token with probability softmax(logits), by throwing a dart at their slices."""
    edges = logits.softmax(-1).cumsum(-1)  # where each token's slice ends
    dart = rng.random() * float(edges[-1])  # rounding leaves the last edge a hair off 1
    return int((edges.double() <= dart).sum())  # how many slices end before the dart


def gumbel_draw(logits: Tensor, rng: np.random.Generator) -> int:
    """Pick a token with probability softmax(logits), by adding noise to each logit."""
    u = rng.random(len(logits)).clip(min=1e-300)  # never 0, so that the noise is finite
    return int((np.asarray(logits) - np.log(-np.log(u))).argmax())


def quick_draw(logits: Tensor, rng: np.random.Generator) -> int:
    """The token that `gumbel_draw` gives, working out the noise only for those that might win."""
    row, u = logits.numpy(), rng.random(len(logits))
    best = row.argmax()
    # To beat the favourite, a token needs -log(u), which is at least 1 - u, to be below this.
    bar = np.exp(row - row[best]) * np.float32(-1.01 * np.log(max(u[best], 1e-300)))
    rivals = np.flatnonzero(1 - u <= bar)
    theirs: Any = SimpleNamespace(random=lambda _: u[rivals])
    return int(rivals[gumbel_draw(from_numpy(row[rivals]), theirs)])


def sample(
    model: Model,
    prompt: Tokens,
    max_new_tokens: int = 20,
    filters: Filters = (),
    seed: Seed = 0,
    draw: Callable[[Tensor, np.random.Generator], int] = quick_draw,
) -> Steps:
    """Sampling, step by step. With Gumbel noise, rounding almost never changes a seed's text."""
    model.check_room(prompt, max_new_tokens)
    rng = np.random.default_rng(seed)

    def choose(logits: Tensor, tokens: Tokens) -> int:
        return draw(logits, rng)

    search = partial(write, prompt=prompt, choose=choose, max_new_tokens=max_new_tokens)
    for token, logits, filtered in with_filters(search, model, prompt, filters, seed):
        yield record(token, logits, filtered)
