"""Toy models: tables of probabilities, small enough to work by hand."""

import json
from collections.abc import Mapping, Sequence
from math import isclose

import torch
from torch import Tensor

from decoding_lib.language import tr
from decoding_lib.models.base import Model, Tokens
from decoding_lib.paths import DATA

END = "<end>"


class TableModel(Model):
    """A model whose tokens are words, and whose knowledge is {context: {next word: probability}}.

    The longest context that matches the end of the text applies, and "" matches any text.
    Where none matches, the text ends.
    """

    def __init__(
        self,
        table: Mapping[str, Mapping[str, float]],
        vectors: Mapping[str, Sequence[float]] | None = None,
        end_words: Sequence[str] = (END,),
        name: str = "toy",
    ) -> None:
        for context, row in table.items():
            if not isclose(sum(row.values()), 1, abs_tol=1e-6) or min(row.values()) < 0:
                raise ValueError(
                    tr(
                        "The probabilities after {context!r} must be 0 or more and add up "
                        "to 1, not {row}.",
                        context=context,
                        row=list(row.values()),
                    )
                )
        # Words that can be predicted come first, so a one-row toy's ids are 0, 1, 2, ...
        predicted = [word for row in table.values() for word in row]
        self.words = list(dict.fromkeys([*predicted, *" ".join(table).split(), *end_words]))
        self.ids = {word: i for i, word in enumerate(self.words)}
        self.name, self.table, self.word_vectors = name, table, vectors or {}
        self.vocab_size = len(self.words)
        self.start_id = self.ids[end_words[0]]
        self.end_ids = self.unprinted = frozenset(self.ids[word] for word in end_words)
        self.rows = {
            tuple(self.tokenize(context)): torch.tensor(
                [row.get(w, 0.0) for w in self.words]
            ).log()
            for context, row in {"": {end_words[0]: 1.0}, **table}.items()
        }
        self.longest_context = max(map(len, self.rows))

    def logits(self, sequences: Sequence[Tokens]) -> Tensor:
        self.check_sequences(sequences)
        return torch.stack([self._row(tuple(tokens)) for tokens in sequences])

    def _row(self, tokens: tuple[int, ...]) -> Tensor:
        context = tokens[max(0, len(tokens) - self.longest_context) :]
        while context not in self.rows:
            context = context[1:]
        return self.rows[context]

    def vectors(self, sequences: Sequence[Tokens]) -> Tensor:
        self.check_sequences(sequences)
        words = [self.words[tokens[-1]] for tokens in sequences]
        if missing := [word for word in words if word not in self.word_vectors]:
            raise ValueError(
                tr("This toy model has no vector for {missing!r}.", missing=missing[0])
            )
        return torch.tensor([self.word_vectors[word] for word in words], dtype=torch.float32)

    def tokenize(self, text: str, starts_text: bool = True) -> Tokens:
        if unknown := [word for word in text.split() if word not in self.ids]:
            raise ValueError(
                tr(
                    "This toy model does not know {unknown!r}. It knows: {words}.",
                    unknown=unknown[0],
                    words=", ".join(self.words),
                )
            )
        return [self.ids[word] for word in text.split()]

    def decode(self, tokens: Tokens) -> str:
        return "".join(f" {self.words[i]}" for i in tokens if i not in self.unprinted)

    def token_bytes(self, token: int) -> bytes:
        return f" {self.words[token]}".encode()

    def label(self, token: int) -> str:
        return self.words[token]


def load_toy(name: str) -> TableModel:
    """Load one of the course's toy models, such as "dream"."""
    files = {file.stem: file for file in sorted((DATA / "toys").glob("*.json"))}
    if name not in files:
        raise ValueError(
            tr(
                "There is no toy model {name!r}. The toys are: {files}.",
                name=name,
                files=", ".join(files),
            )
        )
    return TableModel(**json.loads(files[name].read_bytes()), name=name)
