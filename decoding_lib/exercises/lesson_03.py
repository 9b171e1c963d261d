"""Exercises for lesson 03."""

from math import inf
from typing import Any

import numpy as np
import torch
from torch import tensor

import decoding_lib as dl
from decoding_lib.exercises.answers import as_token, close
from decoding_lib.exercises.cases import Rng, pick, random_logits, random_start, random_tokens
from decoding_lib.exercises.exercise import Case, Exercise
from decoding_lib.exercises.lesson_02 import cat, lopsided, thanks, tree
from decoding_lib.language import tr
from decoding_lib.models import Model, TableModel, Tokens
from decoding_lib.strategies import beam_search, exhaustive_search
from decoding_lib.strategies.beam import Beams, best_extensions, set_aside


def random_beams(rng: Rng, count: int, shortest: int, longest: int) -> Beams:
    beams = [
        ([i, *random_tokens(rng, 4, longest, shortest)], -rng.uniform(1, 6))
        for i in range(count)
    ]
    return sorted(beams, key=lambda beam: -beam[1])


def random_extension_case(rng: Rng) -> Case:
    beams, size = random_beams(rng, pick(rng, 1, 2, 5), 2, 2), pick(rng, 4, 12, 200)
    rows = [random_logits(rng, size).double().log_softmax(-1) for _ in beams]
    return beams, torch.stack(rows).float(), pick(rng, 1, 3, 10, 32)


def as_extensions(value: Any, beams: Beams, logprobs: Any, count: int) -> Beams:
    longer = [
        ([as_token(i, logprobs.shape[1]) for i in ids], float(total)) for ids, total in value
    ]
    parents = [tokens for tokens, _ in beams]
    if not 1 <= len(longer) <= count or any(
        not ids or ids[:-1] not in parents for ids, _ in longer
    ):
        raise ValueError(
            tr(
                "It must give 1 to {count} beams, each one token longer than an old one.",
                count=count,
            )
        )
    totals = tensor([total for _, total in longer])
    if not totals.max().isfinite():
        raise ValueError(tr("Its best log-probability must be finite, and none may be NaN."))
    return longer


def are_the_best(answer: Any, beams: Beams, logprobs: Any, count: int) -> bool:
    """The right totals, each with a beam that has it. Of tied beams, any will do."""
    every = {str(tokens): total for tokens, total in best_extensions(beams, logprobs, 10**6)}
    if not (
        isinstance(answer, list) and all(isinstance(b, list) and len(b) == 2 for b in answer)
    ):
        return False
    totals, best = [total for _, total in answer], [*every.values()][:count]
    return close(totals, best) and close([every.pop(str(ids), None) for ids, _ in answer], best)


BEST_EXTENSIONS = Exercise(
    best_extensions,
    [
        ([([], 0.0)], tensor([[-2.0, -0.5, -1.0]]), 2),
        ([([], 0.0)], tensor([[-inf, 0.0]]), 1),
        ([([1], -0.5), ([2], -1.0)], tensor([[-1.0, -1.5, -2.0], [-3.0, -0.25, -4.0]]), 2),
        ([([1], -0.5), ([2], -3.0)], tensor([[-1.0, -0.75, -inf], [-inf, -0.25, -inf]]), 4),
        ([([1], -800.0)], tensor([[-25.0, -0.5, -0.5]]), 3),
    ],
    random_extension_case,
    accepts=are_the_best,
    usable=as_extensions,
)


def random_finishing_case(rng: Rng) -> Case:
    width, penalty = pick(rng, 1, 2, 4), pick(rng, -1.0, 0.0, 0.5, 1.0, 2.0)
    finished = random_beams(rng, int(rng.integers(width + 1)), 1, 4)
    finished.sort(key=lambda beam: -beam[1] / len(beam[0]) ** penalty)
    return random_beams(rng, 2 * width, 5, 5), finished, width, pick(rng, {0}, {1, 3}), penalty


def as_two_lists(value: Any, ranked: Beams, finished: Beams, *_: Any) -> tuple[Beams, Beams]:
    live, ended = ([(list(ids), float(logprob)) for ids, logprob in beams] for beams in value)
    known = all(b in ranked for b in live) and all(b in ranked + finished for b in ended)
    if not known or not live + ended:
        raise ValueError(
            tr("It must give two lists of the beams that it was given, not both empty.")
        )
    return live, ended


SET_ASIDE = Exercise(
    set_aside,
    [
        ([([5, 0], -1.0), ([5, 6], -2.0)], [], 1, {0}, 1.0),
        ([([5, 6], -1.0), ([5, 0], -2.0), ([5, 7], -3.0)], [], 1, {0}, 1.0),
        ([([5, 6, 0], -3.0), ([5, 6, 7], -4.0)], [([0], -2.0)], 2, {0}, 1.0),
        ([([5, 6, 0], -3.0), ([5, 6, 7], -4.0)], [([0], -2.0)], 1, {0}, 0.0),
        ([([5, 6, 7, 0], -4.5), ([5, 6, 7, 8], -5.0)], [([5, 0], -2.0)], 1, {0}, 1.0),
    ],
    random_finishing_case,
    usable=as_two_lists,
)


def best_path(model: Model, prompt: Tokens, width: int, length: int) -> Tokens:
    beams: list[tuple[float, Tokens]] = [(0.0, [])]
    for _ in range(length):
        longer = []
        for score, new in beams:
            values = model.logits([prompt + new])[0].log_softmax(-1).tolist()
            longer += [(score + value, new + [token]) for token, value in enumerate(values)]
        beams = sorted(longer, reverse=True)[:width]
    return beams[0][1]


BEST_PATH = Exercise(
    best_path,
    [(tree, tree.encode("The"), width, 2) for width in (1, 2)]
    + [(lopsided, lopsided.encode("s"), 2, 2), (cat, cat.encode("Yesterday"), 2, 3)],
    lambda rng: (
        *random_start(rng, 6, can_end=False),
        pick(rng, 1, 2, 3, 5),
        pick(rng, 1, 2, 4),
    ),
    find_the_bug=True,
)


def narrowest_width(model: Model, prompt: Tokens, length: int) -> int:
    best = exhaustive_search(model, prompt, length)[0].tokens
    width = 1
    while dl.last(beam_search(model, prompt, width, length, 0)).finished[0].tokens != best:
        width += 1
    return width


trap = dl.load_toy("wider_loses")
even = {"x": 0.6, "y": 0.4}
third = TableModel(
    {"s": {"a": 0.36, "b": 0.34, "c": 0.3}, "a": even, "b": even, "c": {"x": 1.0}}
)

NARROWEST_WIDTH = Exercise(
    narrowest_width,
    [
        (tree, tree.encode("The"), 1),
        (tree, tree.encode("The"), 2),
        (third, third.encode("s"), 2),
        (thanks, thanks.encode("Thanks"), 3),
        (trap, trap.encode("Go"), 3),
        # This one needs more beams than the model has tokens.
        (*random_start(np.random.default_rng(44), 3, can_end=False), 4),
    ],
    lambda rng: (*random_start(rng, 4, can_end=False), pick(rng, 1, 2, 3)),
    generated=30,
)
