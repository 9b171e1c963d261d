"""Exercises for lesson 12."""

import re
from typing import Any

from decoding_lib.exercises.cases import (
    Rng,
    pick,
)
from decoding_lib.exercises.exercise import Case, Exercise
from decoding_lib.language import tr
from decoding_lib.strategies.best_of_n import Sample, by_checker, by_vote


def random_samples(rng: Rng) -> list[Sample]:
    return [
        Sample(pick(rng, "5", "6", "54", "56", "63", "565", "5600"), -rng.uniform(0, 5))
        for _ in range(pick(rng, 1, 4, 16))
    ]


def is_even(text: str) -> bool:
    """a function that says if the text is an even number"""
    return int(text) % 2 == 0


def as_one_of(value: Any, samples: list[Sample], *_: Any) -> Sample:
    if value not in samples:
        raise ValueError(tr("It must give one of the samples."))
    return samples[samples.index(value)]


a, b, c, d = Sample("54", -2.0), Sample("63", -1.0), Sample("56", -1.5), Sample("56", -0.5)

BY_VOTE = Exercise(
    by_vote,
    [([b, c, c],), ([a, c, d],), ([a, b],), ([Sample("5", -1.0), c, d],)]
    + [([Sample(text, -1.0) for text in ["Yes", "yes", "Yes.", "No", "No"]],)],
    lambda rng: (random_samples(rng),),
    usable=as_one_of,
)

BY_CHECKER = Exercise(
    by_checker,
    [([b, a], is_even), ([a, b, c], is_even), ([Sample("55", -3.0), b], is_even)]
    + [([b, Sample("54", -200.0)], is_even)],
    lambda rng: (random_samples(rng), is_even),
    usable=as_one_of,
)


def has_words(text: str, words: list[str]) -> bool:
    found = re.findall(r"[a-z]+", text.lower())
    return all(word in found for word in words)


def random_sentence(rng: Rng) -> Case:
    words = ["cat", "sun", "dog", "Cat", "SUN", "cats", "bobcat", "sunny", "the"]
    marks = ["{}", "{}", "{}.", "{},", "{}!", "{}?", "{};", "{}:", '"{}"', "({})", "{}...\n"]
    text = " ".join(
        pick(rng, *marks).format(pick(rng, *words)) for _ in range(pick(rng, 3, 12))
    )
    return text, rng.choice(words[:3], pick(rng, 1, 1, 2, 3), replace=False).tolist()


HAS_WORDS = Exercise(
    has_words,
    [
        ("A cat.", ["cat"]),
        ("Sunday", ["sun"]),
        ("A bobcat", ["cat"]),
        ("Cat, sun", ["sun", "cat"]),
        ("cat,sun", ["cat", "sun"]),
    ]
    + [("The cat sat.", ["cat", "sun"]), ("We scatter in the sun!", ["cat", "sun"])],
    random_sentence,
    generated=200,
    find_the_bug=True,
)


def samples_needed(chance: float, target: float) -> int:
    n = 1
    while 1 - (1 - chance) ** n < target:
        n += 1
    return n


SAMPLES_NEEDED = Exercise(
    samples_needed,
    [(0.6, 0.5), (0.5, 0.75), (0.5, 0.9), (0.35, 0.99), (0.02, 0.9), (1.0, 0.9)],
    lambda rng: (pick(rng, 0.002, 0.03, 0.35, 0.8), rng.uniform(0.001, 0.999)),
)
