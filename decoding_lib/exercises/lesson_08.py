"""Exercises for lesson 08."""

import math

from decoding_lib.exercises.cases import (
    pick,
)
from decoding_lib.exercises.exercise import Exercise


def overlap(first: str, second: str) -> float:
    a, b = set(first.split()), set(second.split())
    return len(a & b) / len(a | b)


OVERLAP = Exercise(
    overlap,
    [("cat", "act"), ("a b", "b c"), ("a  a\nb", "a b"), ("the cat sat", "the dog sat down")],
    lambda rng: tuple(
        " ".join(rng.choice(["a", "A", "cat", "cat.", "sat", "on", "the"], rng.integers(1, 12)))
        for _ in "ab"
    ),
)


def perplexity_of(probs: list[float]) -> float:
    return math.exp(-sum(math.log(p) for p in probs) / len(probs))


PERPLEXITY_OF = Exercise(
    perplexity_of,
    [([0.25],), ([0.5, 0.125],), ([0.9, 0.9, 0.001],)],
    lambda rng: (
        (10 ** rng.uniform(pick(rng, -1, -5, -14), 0, pick(rng, 2, 9, 500))).tolist(),
    ),
    find_the_bug=True,
)


def win_rate(ours: list[float], theirs: list[float]) -> float:
    points = [1 if a > b else 0.5 if a == b else 0 for a, b in zip(ours, theirs)]
    return sum(points) / len(points)


WIN_RATE = Exercise(
    win_rate,
    [([2.0], [1.0]), ([1.0], [1.0]), ([9.0, 1.0, 1.0, 3.0], [1.0, 2.0, 2.0, 3.0])],
    lambda rng: tuple(
        (rng.integers(0, pick(rng, 4, 200), (2, pick(rng, 1, 5, 40))) / 200).tolist()
    ),
)
