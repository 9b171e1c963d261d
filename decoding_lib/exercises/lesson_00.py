"""Exercises for lesson 00."""

import math

from torch import Tensor

from decoding_lib.exercises.answers import as_token, is_row
from decoding_lib.exercises.cases import (
    pick,
    random_start,
    random_tokens,
    shifted,
)
from decoding_lib.exercises.exercise import Exercise
from decoding_lib.models import Model, Tokens, load_toy
from decoding_lib.strategies.loop import write

toy = shifted(load_toy("learning"))


def likeliest(logits: Tensor, tokens: Tokens) -> int:
    """a function that takes the likeliest token"""
    return int(logits.argmax())


class Fickle:
    """a function whose choice depends on logits and tokens, and changes at each call"""

    calls = 0

    def __call__(self, logits: Tensor, tokens: Tokens) -> int:
        self.calls += 1
        return int(
            logits.argsort()[(self.calls + sum(tokens) + int(logits.max())) % len(logits)]
        )


WRITE = Exercise(
    write,
    [(toy, toy.encode("AI"), likeliest, limit) for limit in (1, 3, 10, 0)],
    lambda rng: (*random_start(rng, 12), pick(rng, likeliest, Fickle()), pick(rng, 1, 4, 25)),
    usable=lambda token, model, *_: as_token(token, model.vocab_size),
)


def text_probability(model: Model, prompt: Tokens, new: Tokens) -> float:
    total = 1.0
    for i, token in enumerate(new):
        probs = model.logits([prompt + new[:i]])[0].softmax(-1)
        total *= float(probs[token])
    return total


TEXT_PROBABILITY = Exercise(
    text_probability,
    [
        (toy, toy.encode("AI"), toy.encode(new))
        for new in ["helps", "helps us", "enhances our learning speed"]
    ],
    lambda rng: (*random_start(rng, 30), random_tokens(rng, 30, 6)),
    same=lambda answer, right: (
        is_row([answer], [right]) and math.isclose(answer, right, rel_tol=1e-3)
    ),
    find_the_bug=True,
)
