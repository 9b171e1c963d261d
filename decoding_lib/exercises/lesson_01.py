"""Exercises for lesson 01."""

from typing import Any

import numpy as np
from torch import tensor

from decoding_lib.exercises.answers import as_token, is_row, near
from decoding_lib.exercises.cases import CALLS, pick, random_logits, share_of_each
from decoding_lib.exercises.exercise import Exercise
from decoding_lib.language import later
from decoding_lib.strategies.sampling import draw

rng = np.random.default_rng(0)
ROWS = [[1.0, 0.0], [0.0, -np.inf, 2.0], [-110.0, -111.0, -109.5, -113.0]]

DRAW = Exercise(
    draw,
    [(tensor(row), rng) for row in ROWS],
    lambda rng: (random_logits(rng), np.random.default_rng(rng.integers(99))),
    generated=5,
    same=lambda shares, others: near(shares, others, CALLS // 2),
    accepts=lambda shares, logits, rng: near(shares, logits.softmax(-1).tolist(), CALLS),
    observe=lambda function, logits, rng: share_of_each(function, len(logits), logits, rng),
    observed=later("The numbers are each token's share of {calls:,} draws."),
    calls=CALLS,
    usable=lambda token, logits, rng: as_token(token, len(logits)),
)


def draw_many(probs: list[float], n: int, seed: int) -> list[int]:
    rng = np.random.default_rng(seed)
    tokens = []
    for _ in range(n):
        tokens.append(int(rng.choice(len(probs), p=probs)))
    return tokens


SEEDS = 200


def fits(runs: Any, probs: list[float], n: int, seed: int) -> bool:
    """Each draw follows the probabilities, and agrees with another only as often as by chance."""
    if not all(is_row(run, range(n)) for run in runs):
        return False
    draws, by_chance = np.array(runs), sum(p * p for p in probs)
    shares = ([float(np.mean(column == i)) for i in range(len(probs))] for column in draws.T)
    pairs = [(draws[:, 0], column) for column in draws.T[1:]]
    pairs += [(draws[1:, 0], column[:-1]) for column in draws.T]  # with the seed before
    agreeing = [float(np.mean(a == b)) for a, b in pairs]
    independent = near(agreeing, [by_chance] * len(pairs), SEEDS)
    return independent and all(near(each, probs, SEEDS) for each in shares)


DRAW_MANY = Exercise(
    draw_many,
    [([0.5, 0.5], 4, 0), ([0.7, 0.0, 0.2, 0.1], 1, 1)],
    lambda rng: (rng.dirichlet([0.5] * 9).tolist(), pick(rng, 2, 7), int(rng.integers(999))),
    generated=2,
    observe=lambda function, probs, n, seed: [
        function(probs, n, seed + i) for i in range(SEEDS)
    ],
    observed=later("These are the draws for that seed and those after it, {calls} in all."),
    calls=SEEDS,
    find_the_bug=True,
    accepts=fits,
)


def share_with_tail(texts: list[list[int]], cutoff: int) -> float:
    return sum(max(ranks) > cutoff for ranks in texts) / len(texts)


SHARE_WITH_TAIL = Exercise(
    share_with_tail,
    [
        ([[1], [9]], 5),
        ([[9], [9], [1]], 5),
        ([[1, 5], [2, 3]], 5),
        ([[1, 9, 8], [2, 3, 1], [7, 1, 1]], 5),
    ],
    lambda rng: (
        [rng.zipf(1.4, rng.integers(1, 40)).tolist() for _ in range(rng.integers(1, 33))],
        pick(rng, 1, 10, 1000),
    ),
)
