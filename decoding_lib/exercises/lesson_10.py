"""Exercises for lesson 10."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, tensor

from decoding_lib.exercises.answers import as_token, near
from decoding_lib.exercises.cases import CALLS, Rng, pick, random_probs, share_of_each
from decoding_lib.exercises.exercise import Case, Exercise
from decoding_lib.language import later
from decoding_lib.strategies.speculative import accept_or_correct

PAIRS = [
    (tensor([0.5, 0.5]), tensor([0.9, 0.1])),
    (tensor([0.6, 0.3, 0.1]), tensor([0.2, 0.2, 0.6])),
    (tensor([0.1, 0.2, 0.3, 0.4]), tensor([0.4, 0.3, 0.2, 0.1])),
    (tensor([0.0, 0.7, 0.3]), tensor([1.0, 0.0, 0.0])),
]


def random_pair(rng: Rng, size: int) -> tuple[Tensor, Tensor]:
    return random_probs(rng, size), tensor(rng.dirichlet([1] * size)).float()


def random_guess(rng: Rng) -> Case:
    p, q = random_pair(rng, pick(rng, 5, 40))
    return p, q, int(q.argmax()), np.random.default_rng(rng.integers(99))


def follows_the_rule(shares: Any, p: Tensor, q: Tensor, guess: int, rng: Rng) -> bool:
    accepted, shortfall = min(1, float(p[guess] / q[guess])), (p - q).clamp(min=0)
    chances = (1 - accepted) * shortfall / shortfall.sum()
    chances[guess] += accepted
    return near(shares, chances.tolist(), CALLS)


rng = np.random.default_rng(0)
ACCEPT_OR_CORRECT = Exercise(
    accept_or_correct,
    [(*PAIRS[i], guess, rng) for i, guess in [(0, 1), (0, 0), (1, 2), (2, 0), (3, 0)]],
    random_guess,
    generated=4,
    same=lambda shares, others: near(shares, others, CALLS // 2),
    accepts=follows_the_rule,
    observe=lambda function, p, *rest: share_of_each(function, len(p), p, *rest),
    observed=later("The numbers are each token's share of {calls:,} calls."),
    calls=CALLS,
    usable=lambda token, p, *_: as_token(token, len(p)),
)


def chance_of_acceptance(p: Tensor, q: Tensor) -> float:
    return float(torch.minimum(p, q).sum())


CHANCE_OF_ACCEPTANCE = Exercise(
    chance_of_acceptance,
    [*PAIRS, (tensor([0.5, 0.5, 0.0]), tensor([0.9, 0.1, 0.0]))],
    lambda rng: random_pair(rng, pick(rng, 3, 300)),
    find_the_bug=True,
)


def speed_up(rate: float, length: int, cost: float) -> float:
    tokens = sum(rate**i for i in range(length + 1))
    return tokens / (1 + length * cost)


SPEED_UP = Exercise(
    speed_up,
    [(0.5, 0, 0.1), (0.5, 1, 0.0), (0.5, 2, 0.25), (0.8, 4, 0.1)],
    lambda rng: (
        pick(rng, 0.0, 0.3, 0.7, 0.95, 1.0),
        int(rng.integers(20)),
        pick(rng, 0.0, 0.05, 0.6, 1.5),
    ),
)
