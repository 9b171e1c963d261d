"""Exercises for lesson 06."""

from typing import Any

from torch import Tensor, tensor

from decoding_lib.exercises.answers import (
    as_logits,
    is_cut,
    is_row,
    same_logits,
    same_set,
)
from decoding_lib.exercises.cases import pick, random_logits, random_probs
from decoding_lib.exercises.exercise import Exercise
from decoding_lib.filters import top_k, top_p


def keeps_p(answer: Any, logits: Tensor, p: float) -> bool:
    """Either rule for ties will do, and rounding may settle a total that all but equals p."""
    fewest = len(nucleus(logits.softmax(-1).tolist(), p - 1e-5))
    if logits.tolist() == [0] * 4:  # nothing is rounded here, so reaching p must be enough
        return is_cut(answer, logits, 4, logits) or is_cut(
            answer, logits, fewest, logits[:fewest]
        )
    return is_cut(answer, logits, fewest, top_p(logits, min(1, p + 1e-5)))


TOP_P = Exercise(
    top_p,
    [
        (tensor(probs).log(), p)
        for probs, p in [
            ([0.9, 0.1], 0.5),
            ([0.2, 0.5, 0.3], 0.6),
            ([0.3, 0.7], 0),
            ([1.0, 0.5, 0.1], 0.8),
            ([1.0] * 4, 0.5),
        ]
    ],
    lambda rng: (random_logits(rng), pick(rng, 0.05, 0.3, 0.6, 0.9, 0.99, 1)),
    same=same_logits,
    accepts=keeps_p,
    usable=as_logits,
)


def nucleus(probs: list[float], p: float) -> list[int]:
    kept, mass = [], 0.0
    for token in sorted(range(len(probs)), key=lambda i: -probs[i]):
        kept.append(token)
        mass += probs[token]
        if mass >= p:
            break
    return kept


def is_nucleus(ids: Any, probs: list[float], p: float) -> bool:
    """Of the tokens that tie at the cut, any may stay, or all."""
    if not (
        is_row(ids, ids) and len(set(ids)) == len(ids) and set(ids) <= {*range(len(probs))}
    ):
        return False
    kept, fewest = (
        sorted(probs[int(i)] for i in ids),
        sorted(probs[i] for i in nucleus(probs, p)),
    )
    return kept in (fewest, sorted(prob for prob in probs if prob >= fewest[0]))


NUCLEUS = Exercise(
    nucleus,
    [
        ([0.9, 0.1], 0.5),
        ([0.25, 0.75], 0.75),
        ([0.2, 0.5, 0.3], 0.6),
        ([0.5, 0.35, 0.1, 0.05], 0.9),
        ([0.3, 0.7], 0),
        ([0.1] * 10, 1),
    ],
    lambda rng: (random_probs(rng).tolist(), rng.uniform(0, 0.99)),
    accepts=is_nucleus,
    find_the_bug=True,
    same=same_set,
)


def count_both_orders(logits: Tensor, k: int, p: float) -> tuple[int, int]:
    k_first = top_p(top_k(logits, k), p)
    p_first = top_k(top_p(logits, p), k)
    return int(k_first.isfinite().sum()), int(p_first.isfinite().sum())


COUNT_BOTH_ORDERS = Exercise(
    count_both_orders,
    [(tensor([0.5, 0.3, 0.2]).log(), 2, 0.6), (tensor([0.1, 0.4, 0.2, 0.3]).log(), 3, 0.75)],
    lambda rng: (
        random_logits(rng, pick(rng, 60, 300), ties=False),
        pick(rng, 0, 1, 3, 10, 40),
        rng.uniform(0.1, 0.99),
    ),
)
