"""Exercises for lesson 04."""

import numpy as np
from torch import Tensor, tensor

from decoding_lib.exercises.answers import as_logits, is_row, same_odds
from decoding_lib.exercises.cases import (
    pick,
    random_logits,
    random_probs,
)
from decoding_lib.exercises.exercise import Exercise
from decoding_lib.filters import temperature

TEMPERATURE = Exercise(
    temperature,
    [(tensor([2.0, 0.0]), t) for t in (1.0, 0.5, 2.0)]
    + [(tensor([1.0, 3.0, 2.0]), 0), (tensor([0.999, 1.0]), 0), (tensor([0.99, 1.0]), 0.005)]
    + [(tensor([-1.0, 0.0]), 0), (tensor([0.0, -120.0]), 100.0)]
    + [(tensor([0.0, 1e-5]), 0)],  # as close as two logits near -100 can be
    lambda rng: (random_logits(rng, ties=False), pick(rng, 0, 0.02, 0.3, 0.7, 1, 1.5, 100)),
    same=same_odds,
    usable=as_logits,
)


def reheat(probs: Tensor, t: float) -> Tensor:
    return (probs.log() / t).softmax(-1)


REHEAT = Exercise(
    reheat,
    [(tensor([0.8, 0.2]), 1.0), (tensor([0.8, 0.2]), 0.5), (tensor([0.1, 0.0, 0.9]), 2.0)],
    lambda rng: (random_probs(rng), pick(rng, 0.2, 0.7, 1, 1.5, 100)),
    same=lambda answer, right: is_row(answer, right) and np.allclose(answer, right, 1e-3, 1e-6),
    find_the_bug=True,
)


def tipping_point(logits: Tensor, ts: list[float]) -> float | None:
    for t in ts:
        if (logits / t).softmax(-1).max() < 0.5:
            return t
    return None


TIPPING_POINT = Exercise(
    tipping_point,
    [
        (tensor([1.0, 0.0, 0.0]), [0.5, 1, 2, 4]),
        (tensor([0.0, 0.0, 9.0]), [1, 2]),
        (tensor([3.0, 3.0]), [1]),
    ]
    + [(tensor([0.0, 3.0, 1.0, 1.0]), [0.5, 1, 1.5, 2, 3])],
    lambda rng: (
        random_logits(rng, ties=False),
        (rng.integers(1, 60, 5) / 20).tolist(),
    ),
)
