"""Exercises for lesson 05."""

from typing import Any

import torch
from torch import Tensor, tensor

from decoding_lib.exercises.answers import as_logits, close, is_cut, is_row, same_logits
from decoding_lib.exercises.cases import pick, random_logits, random_probs
from decoding_lib.exercises.exercise import Exercise
from decoding_lib.filters import top_k


def keeps_k(answer: Any, logits: Tensor, k: int) -> bool:
    """Of the tokens that tie at the cut, all may stay, or only enough to make k."""
    possible = int(logits.isfinite().sum())
    return is_cut(answer, logits, min(k or possible, possible), top_k(logits, k))


TOP_K = Exercise(
    top_k,
    [(tensor([3.0, 1.0]), 1), (tensor([1.0, 3.0, 2.0]), 2), (tensor([-1.0, -4.0, 2.0, 0.5]), 2)]
    + [(tensor([1.0, 2.0]), 0), (tensor([1.0, 2.0]), 5), (tensor([0.0, -1.0, -2.0]), 2)],
    lambda rng: (random_logits(rng), pick(rng, 1, 2, 3, 10, 40, 1000)),
    same=same_logits,
    accepts=keeps_k,
    usable=as_logits,
)


def top_k_probs(probs: Tensor, k: int) -> Tensor:
    ranked, ids = probs.sort(descending=True)
    kept = torch.zeros_like(probs)
    kept[ids[:k]] = ranked[:k]
    return kept / kept.sum()


def shares_out(answer: Any, probs: Tensor, k: int) -> bool:
    adds_up = is_row(answer, probs) and min(answer) >= 0 and close(sum(answer), 1)
    return adds_up and keeps_k(tensor(answer).log().tolist(), probs.log(), k)


TOP_K_PROBS = Exercise(
    top_k_probs,
    [(tensor([0.7, 0.3]), 1), (tensor([0.5, 0.3, 0.2]), 2), (tensor([0.2, 0.3, 0.5]), 3)]
    + [(tensor([0.1, 0.4, 0.2, 0.3]), 2)],
    lambda rng: (random_probs(rng, pick(rng, 40, 300)), pick(rng, 1, 2, 3, 10, 40)),
    accepts=shares_out,
    find_the_bug=True,
)


def k_for_mass(probs: Tensor, mass: float) -> int:
    totals = probs.sort(descending=True).values.cumsum(-1)
    return int((totals < mass).sum()) + 1


K_FOR_MASS = Exercise(
    k_for_mass,
    [(tensor([0.95, 0.05]), 0.9), (tensor([0.5, 0.3, 0.2]), 0.7)]
    + [(tensor([0.25, 0.5, 0.25]), 0.75), (tensor([0.05, 0.1, 0.25, 0.6]), 0.8)]
    + [(torch.ones(4096) / 4096, 0.9)],
    lambda rng: (random_probs(rng), rng.uniform(0.01, 0.99)),
)
