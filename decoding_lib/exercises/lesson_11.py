"""Exercises for lesson 11."""

import torch
from torch import Tensor, tensor

import decoding_lib as dl
from decoding_lib.constraints import one_of
from decoding_lib.exercises.answers import as_logits, same_logits
from decoding_lib.exercises.cases import (
    Rng,
    pick,
    random_logits,
    random_start,
    random_tokens,
)
from decoding_lib.exercises.exercise import Case, Exercise
from decoding_lib.models import Model, Tokens, load_toy


def random_choices(rng: Rng) -> Case:
    choices = [random_tokens(rng, 3, 4) for _ in range(pick(rng, 1, 3, 8))]
    new = pick(rng, *choices)[: rng.integers(5)]
    return torch.tensor(rng.normal(-100, 2, 9)).float(), new, choices, pick(rng, 5, 8)


row = tensor([0.0, 1.0, 2.0, 3.0])
ONE_OF = Exercise(
    one_of,
    [(row, new, [[0, 1], [2]], 3) for new in ([], [0], [2])]
    + [(row, [0], [[0], [0, 1], [1, 2]], 3)],
    random_choices,
    same=same_logits,
    usable=as_logits,
)


def apply_mask(logits: Tensor, allowed: Tensor) -> Tensor:
    return logits.masked_fill(~allowed, -torch.inf)


APPLY_MASK = Exercise(
    apply_mask,
    [
        (tensor([2.0, 1.0]), tensor([True, False])),
        (tensor([0.0, 1.0, 2.0]), tensor([True, True, False])),
        (tensor([-3.0, -1.0, -2.0]), tensor([True, False, True])),
    ],
    lambda rng: (
        logits := random_logits(rng),
        tensor(rng.random(len(logits)) < 0.4) | (logits == logits.max()),
    ),
    find_the_bug=True,
    same=same_logits,
)


def fair_shares(model: Model, prompt: Tokens, choices: list[Tokens]) -> Tensor:
    logprobs = [dl.replay(model, prompt, choice).logprob for choice in choices]
    return torch.tensor(logprobs).softmax(-1)


city = load_toy("city")
FAIR_SHARES = Exercise(
    fair_shares,
    [
        (city, city.encode("I live in"), [city.encode(name) for name in names.split(",")])
        for names in ["Paris,Rome", "New Delhi,Paris", "New York,New Delhi,Rome"]
    ],
    lambda rng: (
        *random_start(rng, 8),
        [[i, *random_tokens(rng, 6, 3, 0)] for i in range(pick(rng, 1, 2, 5))],
    ),
    generated=30,
)
