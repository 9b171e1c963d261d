"""Material for cases that look like real use."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from decoding_lib.exercises.answers import as_token
from decoding_lib.exercises.source import Function
from decoding_lib.models import TableModel, Tokens

Rng = np.random.Generator
CALLS = 1000  # of a function that draws


def pick(rng: Rng, *options: Any) -> Any:
    return options[rng.integers(len(options))]


def random_logits(rng: Rng, size: int = 0, ties: bool = True) -> Tensor:
    """Flat or peaked, far from normalised, and often with ties and removed tokens."""
    row = rng.normal(0, pick(rng, 0.3, 1.5, 4), size or pick(rng, 4, 12, 60, 300))
    if ties and rng.random() < 0.3:
        row = (2 * row).round() / 2
    if rng.random() < 0.3:
        row[rng.permutation(len(row))[: len(row) // 3]] = -np.inf
    return torch.tensor(row + pick(rng, -110, -20, 0, 15, -row.max()), dtype=torch.float32)


def random_probs(rng: Rng, size: int = 0, ties: bool = True) -> Tensor:
    return random_logits(rng, size, ties).softmax(-1)


def random_tokens(rng: Rng, vocab_size: int, longest: int, shortest: int = 1) -> Tokens:
    return rng.integers(vocab_size, size=rng.integers(shortest, longest + 1)).tolist()


def shifted(toy: TableModel) -> TableModel:
    """The same probabilities from other logits, so that an answer cannot do without softmax."""
    other = TableModel(toy.table, toy.word_vectors, name="shifted")
    other.rows = {text: row + 3 * i for i, (text, row) in enumerate(other.rows.items(), 1)}
    return other


class RandomModel(TableModel):
    """Like a network, it gives logits and vectors that depend on every token of the text."""

    def __init__(self, rng: Rng, size: int = 6, can_end: bool = True) -> None:
        words = [f"w{i}" for i in range(size)]
        ends = words[-pick(rng, 1, 2) :]
        super().__init__({"": dict.fromkeys(words, 1 / size)}, None, ends, "random")
        self.seed, self.end_ids = (
            int(rng.integers(2**31)),
            self.end_ids if can_end else frozenset(),
        )

    def _row(self, tokens: tuple[int, ...]) -> Tensor:
        rng = np.random.default_rng([self.seed, len(tokens), *tokens])
        row = rng.normal(rng.uniform(-110, 15), pick(rng, 0.2, 1.5, 3), self.vocab_size)
        return torch.tensor(row).float()

    def vectors(self, sequences: Any) -> Tensor:
        self.check_sequences(sequences)
        rngs = (
            np.random.default_rng([len(tokens), *tokens, self.seed]) for tokens in sequences
        )
        return torch.tensor(np.array([rng.normal(0.5, 2, 5) for rng in rngs])).float()


def random_start(rng: Rng, size: int, can_end: bool = True) -> tuple[RandomModel, Tokens]:
    """A model and a prompt for it."""
    return RandomModel(rng, size, can_end), random_tokens(rng, size, 5)


def share_of_each(function: Function, size: int, *case: Any) -> list[float]:
    """How often a function that draws gives each token."""
    tokens = [as_token(function(*case), size) for _ in range(CALLS)]
    return [tokens.count(token) / CALLS for token in range(size)]
