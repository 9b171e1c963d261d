"""Exercises for lesson 01."""

from typing import Any

import numpy as np
from torch import tensor

from decoding_lib.exercises.answers import as_token, is_row, near
from decoding_lib.exercises.cases import CALLS, random_logits, share_of_each
from decoding_lib.exercises.exercise import Exercise
from decoding_lib.strategies.sampling import draw

rng = np.random.default_rng(0)
ROWS = [[1.0, 0.0], [0.0, -np.inf, 2.0], [-110.0, -111.0, -109.5, -113.0]]

DRAW = Exercise(
    draw,
    [(row, rng) for row in [*map(tensor, ROWS), random_logits(rng, 60)]],
    same=lambda shares, others: near(shares, others, CALLS // 2),
    accepts=lambda shares, logits, rng: near(shares, logits.softmax(-1).tolist(), CALLS),
    observe=lambda function, logits, rng: share_of_each(function, len(logits), logits, rng),
    observed=f"The numbers are each token's share of {CALLS:,} draws.",
    usable=lambda token, logits, rng: as_token(token, len(logits)),
)


def draw_many(probs: list[float], n: int, seed: int) -> list[int]:
    rng = np.random.default_rng(seed)
    tokens = []
    for _ in range(n):
        tokens.append(int(rng.choice(len(probs), p=probs)))
    return tokens


def fits(tokens: Any, probs: list[float], n: int, seed: int) -> bool:
    counts = [tokens.count(i) for i in range(len(probs))] if is_row(tokens, range(n)) else []
    return sum(counts) == n and near([count / n for count in counts], probs, n)


DRAW_MANY = Exercise(
    draw_many,
    [([0.5, 0.5], 60, 0), ([0.7, 0.0, 0.2, 0.1], 600, 1)],
    find_the_bug=True,
    accepts=fits,
)


def share_with_tail(texts: list[list[int]], cutoff: int) -> float:
    return sum(max(ranks) > cutoff for ranks in texts) / len(texts)


SHARE_WITH_TAIL = Exercise(
    share_with_tail,
    [([[1], [9]], 5), ([[1, 5], [2, 3]], 5), ([[1, 9, 8], [2, 3, 1], [7, 1, 1]], 5)],
)
