"""Exercises for lesson 14."""

from typing import Any

import numpy as np

from decoding_lib.exercises.cases import Rng, pick
from decoding_lib.exercises.exercise import Case, Exercise
from decoding_lib.language import tr
from decoding_lib.strategies.consensus import minimum_bayes_risk


def found(candidate: str, reference: str) -> float:
    """the share of the reference's words that the candidate has"""
    return len({*candidate.split()} & {*reference.split()}) / len({*reference.split()})


def nearness(candidate: str, reference: str) -> float:
    """minus the difference between their lengths"""
    return -abs(len(candidate) - len(reference))


def random_samples(rng: Rng) -> Case:
    texts = [" ".join(rng.choice(list("abcdefghi"), rng.integers(1, 6))) for _ in range(6)]
    return rng.choice(texts, pick(rng, 1, 3, 8, 16)).tolist(), found


def agrees_most(answer: Any, texts: list[str], similarity: Any) -> bool:
    """Of texts that tie, any will do."""
    totals = {text: sum(similarity(text, other) for other in texts) for text in texts}
    return isinstance(answer, str) and totals.get(answer, -np.inf) > max(totals.values()) - 1e-9


def as_one_of(value: Any, texts: list[str], *_: Any) -> str:
    if value not in texts:
        raise ValueError(tr("It must give one of the texts."))
    return value


MINIMUM_BAYES_RISK = Exercise(
    minimum_bayes_risk,
    [
        (texts, found)
        for texts in [["a"], ["x", "a b", "a"], ["a b", "a", "b", "x", "x", "x", "x"]]
        + [["x", "x", "a b", "a b c", "b c"]]
    ]
    + [(["a", "abc", "abcd"], nearness)],
    random_samples,
    accepts=agrees_most,
    usable=as_one_of,
)


def margin(ours: list[float], theirs: list[float]) -> float:
    gaps = np.array(ours) - np.array(theirs)
    spread = gaps.std(ddof=1)
    return 2 * spread / len(gaps) ** 0.5


def random_scores(rng: Rng) -> Case:
    theirs = rng.uniform(20, 90, pick(rng, 2, 12, 96))
    return (theirs + rng.normal(pick(rng, -3, 1), 8, len(theirs))).tolist(), theirs.tolist()


MARGIN = Exercise(
    margin,
    [([21.0, 81.0], [20.0, 80.0]), ([23.0, 79.0, 50.0], [20.0, 80.0, 50.0])],
    random_scores,
    find_the_bug=True,
)


def sentences_needed(gain: float, spread: float) -> int:
    level = (2 * spread / gain) ** 2  # the n at which the margin equals the gain
    return int(level) + 1


SENTENCES_NEEDED = Exercise(
    sentences_needed,
    [(3.0, 2.0), (1.0, 1.0), (-3.0, 5.0), (9.0, 1.0), (0.1, 5.23)],
    lambda rng: (pick(rng, -1, 1) * rng.uniform(0.5, 9), rng.uniform(0.1, 15)),
)
