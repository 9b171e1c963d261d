"""Exercises for lesson 09."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, tensor

from decoding_lib.exercises.answers import (
    as_logits,
    as_numbers,
    is_row,
    near,
    same_logits,
)
from decoding_lib.exercises.cases import Rng, pick, random_logits, random_tokens
from decoding_lib.exercises.exercise import Exercise
from decoding_lib.exercises.source import Function
from decoding_lib.filters import min_p, temperature, xtc
from decoding_lib.language import later

MIN_P = Exercise(
    min_p,
    [
        (tensor([0.9, 0.1]).log(), 0.2),
        (tensor([0.15, 0.5, 0.05, 0.3]).log(), 0.2),
        (tensor([1.0, 2.0]), 1),
        (tensor([0.0, -1.0, -3.0]), 0.2),
    ],
    lambda rng: (random_logits(rng), pick(rng, 0, 0.01, 0.1, 0.3, 0.9, 1)),
    same=same_logits,
    usable=as_logits,
)

CALLS = 200


def mean_odds(function: Function, logits: Tensor, rng: Rng, *settings: float) -> Tensor:
    rows = [as_numbers(function(logits, rng, *settings), logits) for _ in range(CALLS)]
    return torch.stack(rows).softmax(-1).mean(0)


def is_a_mixture(odds: Any, logits: Tensor, rng: Rng, threshold: float, chance: float) -> bool:
    """Of the filtered odds and the model's own, in about the right shares."""
    own, cut = (
        logits.softmax(-1),
        xtc(logits, np.random.default_rng(0), threshold, 1).softmax(-1),
    )
    best, mean = own.argmax(), tensor(odds)
    share = chance if own.equal(cut) else float(1 - mean[best] / own[best])
    mixture = share * cut + (1 - share) * own
    return near([round(share, 4)], [chance], CALLS) and mean.allclose(mixture, atol=1e-4)


rng = np.random.default_rng(0)
odds = tensor([0.3, 0.05, 0.5, 0.15]).log()
XTC = Exercise(
    xtc,
    [
        (odds, rng, *settings)
        for settings in [(0.2, 1), (0.2, 0), (0.1, 0.8), (0.4, 1), (0.6, 1)]
    ]
    + [(tensor([1.0, 0.0, -torch.inf]), rng, 0, 1)],
    lambda rng: (
        random_logits(rng, 12, ties=False),
        np.random.default_rng(rng.integers(99)),
        pick(rng, 0.01, 0.05, 0.1),
        pick(rng, 0.2, 0.5, 1),
    ),
    generated=6,
    same=lambda mean, other: is_row(mean, other) and np.allclose(mean, other, atol=0.06),
    accepts=is_a_mixture,
    observe=mean_odds,
    observed=later("The numbers are each token's probability, averaged over {calls} calls."),
    calls=CALLS,
    usable=as_logits,
)


def penalise(logits: Tensor, seen: list[int], penalty: float) -> Tensor:
    logits = logits.clone()
    for token in set(seen):
        logit = logits[token]
        logits[token] = logit / penalty if logit > 0 else logit * penalty
    return logits


PENALISE = Exercise(
    penalise,
    [
        (tensor([2.0, 1.0]), [0], 2.0),
        (tensor([-2.0, -1.0]), [0], 2.0),
        (tensor([3.0, -1.0, 0.5]), [0, 1, 0], 1.5),
    ],
    lambda rng: (
        random_logits(rng, 12),
        random_tokens(rng, 12, 20, 0),
        pick(rng, 1, 1.1, 1.3, 2),
    ),
    find_the_bug=True,
    same=same_logits,
)


def survivors(logits: Tensor, t: float, p: float) -> tuple[int, int]:
    heat_first = min_p(temperature(logits, t), p)
    heat_last = temperature(min_p(logits, p), t)
    return int(heat_first.isfinite().sum()), int(heat_last.isfinite().sum())


SURVIVORS = Exercise(
    survivors,
    [(tensor([0.9, 0.1]).log(), 2.0, 0.2), (tensor([0.1, 0.6, 0.25, 0.05]).log(), 0.5, 0.15)],
    lambda rng: (
        random_logits(rng, ties=False),
        pick(rng, 0.3, 0.7, 1.5, 3),
        pick(rng, 0.02, 0.1, 0.5),
    ),
)
