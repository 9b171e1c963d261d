"""Exercises for lesson 07."""

import torch
from torch import Tensor, tensor

from decoding_lib.exercises.answers import as_numbers, as_token
from decoding_lib.exercises.cases import (
    RandomModel,
    Rng,
    pick,
    random_logits,
    random_tokens,
    shifted,
)
from decoding_lib.exercises.exercise import Case, Exercise
from decoding_lib.models import Model, Tokens, load_toy, prefixes
from decoding_lib.strategies.contrastive import contrastive_choice, contrastive_scores


def random_contest(rng: Rng) -> Case:
    k, length = pick(rng, 1, 3, 5), pick(rng, 1, 5, 40)
    probs = torch.tensor(rng.dirichlet([1] * 8)[:k]).float()
    candidates, earlier = (torch.tensor(rng.normal(0, 9, (n, 5))).float() for n in (k, length))
    return probs, candidates, earlier, pick(rng, 0, 0.2, 0.6, 1)


CONTRASTIVE_SCORES = Exercise(
    contrastive_scores,
    [
        (tensor([0.5]), tensor([[3.0, 4.0]]), tensor([[2.0, 0.0]]), 0.5),
        (
            tensor([0.5, 0.2]),
            tensor([[3.0, 4.0], [0.0, -1.0]]),
            tensor([[0.0, 2.0], [1.0, 0.0]]),
            0.6,
        ),
    ],
    random_contest,
    usable=as_numbers,
)


def after(
    model: Model, tokens: Tokens, k: int, alpha: float, logits: Tensor | None = None
) -> Case:
    logits = model.logits([tokens])[0] if logits is None else logits
    return model, tokens, logits, model.vectors(prefixes(tokens)), k, alpha


chase = shifted(load_toy("chase"))

CONTRASTIVE_CHOICE = Exercise(
    contrastive_choice,
    [
        after(chase, chase.encode("cats chase"), k, alpha)
        for k, alpha in [(1, 0.6), (3, 0), (3, 0.6)]
    ],
    lambda rng: after(
        RandomModel(rng, 30),
        random_tokens(rng, 30, 6),
        pick(rng, 2, 4, 10),
        pick(rng, 0.2, 0.4, 0.6, 1),
        random_logits(rng, 30, ties=False),
    ),
    usable=lambda token, model, *_: as_token(token, model.vocab_size),
)


def pick_candidate(probs: Tensor, penalties: Tensor, alpha: float) -> int:
    confidence = probs
    return int(((1 - alpha) * confidence - alpha * penalties).argmax())


def random_scores(rng: Rng) -> tuple[Tensor, Tensor]:
    """Some candidates' probabilities and penalties."""
    k = pick(rng, 2, 4, 10)
    return tensor(rng.dirichlet([1] * 12)[:k]).float(), tensor(rng.uniform(0.6, 1, k)).float()


PICK_CANDIDATE = Exercise(
    pick_candidate,
    [
        (tensor([0.1, 0.6]), tensor([0.1, 0.9]), 0.0),
        (tensor([0.1, 0.05]), tensor([0.8, 0.6]), 0.5),
        (tensor([0.5, 0.2]), tensor([0.9, 0.5]), 0.6),
        (tensor([0.3, 0.2, 0.02]), tensor([0.9, 0.8, 0.3]), 0.5),
        (tensor([0.7, 0.1, 0.05]), tensor([0.9, 0.6, 0.5]), 0.5),
    ],
    lambda rng: (*random_scores(rng), pick(rng, 0, 0.2, 0.4, 0.6, 0.8, 1)),
    find_the_bug=True,
)


def first_switch(probs: Tensor, penalties: Tensor, alphas: list[float]) -> float | None:
    for alpha in alphas:
        if ((1 - alpha) * probs - alpha * penalties).argmax() != probs.argmax():
            return alpha
    return None


ALPHAS = [0.0, 0.2, 0.4, 0.6, 0.8, 1.0]
FIRST_SWITCH = Exercise(
    first_switch,
    [
        (tensor([0.5, 0.2]), tensor([0.9, 0.5]), ALPHAS),
        (tensor([0.5, 0.2]), tensor([0.3, 0.9]), ALPHAS),
        (tensor([0.3, 0.4, 0.25]), tensor([0.96, 1.0, 0.6]), ALPHAS),
    ],
    lambda rng: (*random_scores(rng), pick(rng, ALPHAS, [0.1, 0.3], [0.9, 0.55, 0.5])),
)
