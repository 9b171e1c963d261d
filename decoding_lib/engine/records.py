"""What a run records: a few numbers for each step, never a whole row of logits."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from math import exp, inf, log
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from decoding_lib.language import later, tr
from decoding_lib.models import Tokens

LEADERS = 12  # how many of the likeliest tokens a record keeps, before and after the filters
NOTHING_LEFT = later(
    "The filters removed every token, so there is nothing to choose. Loosen one."
)


class Candidate(NamedTuple):
    token: int
    prob: float  # as the model gave it
    final: float  # after the filters
    kept: bool


@dataclass(frozen=True)
class Distribution:
    """The next-token distribution at one position, before and after the filters."""

    candidates: tuple[Candidate, ...]  # by the model's probability, highest first
    kept_count: int  # over the whole vocabulary
    kept_mass: float  # the model's probability for the kept tokens, together
    removed_count: int  # of the tokens that the model found possible


@dataclass(frozen=True)
class Step(Distribution):
    """A distribution, and the token that was chosen from it."""

    token: int
    logprob: float  # under the model, before any filter
    rank: int  # 1 for the model's favourite
    notes: Mapping[str, Any]  # whatever else the strategy wants a view to show

    @property
    def prob(self) -> float:
        return exp(self.logprob)


Steps = Iterator[Step]


def require_choice(filtered: Tensor) -> None:
    """Raise an error if the filters have left no token that can be chosen."""
    if filtered.numpy().max() == -inf:
        raise ValueError(tr(NOTHING_LEFT))


def best_ids(scores: Tensor, k: int) -> list[int]:
    """The positions of the k highest finite scores, best first. Ties go to the lower id."""
    row = scores.numpy()
    # The k-th best of an even sample is a floor that few scores reach: only those are sorted.
    sample = np.sort(row[:: max(1, len(row) // (256 * k))])
    floor = max(sample[-min(k, len(sample))], np.finfo(row.dtype).min)
    ids = np.flatnonzero(row >= floor)
    return ids[np.argsort(-row[ids], kind="stable")[:k]].tolist()


def describe(logits: Tensor, filtered: Tensor, *also: int) -> Distribution:
    """Summarise a row of logits and its filtered twin. The ids in `also` are always listed."""
    require_choice(filtered)
    row, probs, kept = logits.numpy(), logits.softmax(-1).numpy(), filtered.numpy() > -inf
    ids, final, count = {*best_ids(logits, LEADERS), *also}, probs, int(np.count_nonzero(kept))
    # Often few tokens are left, which saves most of the work.
    left: Any = slice(None) if count == len(row) else np.flatnonzero(kept)
    if not np.array_equal(row, filtered.numpy()):
        scores, final = torch.from_numpy(filtered.numpy()[left]), np.zeros_like(probs)
        final[left], leaders = scores.softmax(-1).numpy(), best_ids(scores, LEADERS)
        ids.update(leaders if count == len(row) else left[leaders].tolist())
    listed = sorted(ids, key=lambda i: (-row[i], i))
    columns = probs[listed], final[listed], kept[listed]
    candidates = tuple(map(Candidate, listed, *(column.tolist() for column in columns)))
    removed = int(np.count_nonzero((row > -inf) & ~kept))
    return Distribution(candidates, count, float(probs[left].sum()), removed)


def record(token: int, logits: Tensor, filtered: Tensor | None = None, **notes: Any) -> Step:
    """Note down one step: the token, the model's logits and, if any, the filtered ones."""
    token, row = int(token), logits.numpy()
    seen = describe(logits, logits if filtered is None else filtered, token)
    ahead = np.count_nonzero(row[:token] >= row[token]) + np.count_nonzero(
        row[token:] > row[token]
    )
    best = seen.candidates[0]  # its probability, unlike a tail token's, never rounds to 0
    logprob = float(row[token] - row[best.token]) + log(best.prob)
    return Step(**vars(seen), token=token, logprob=logprob, rank=1 + int(ahead), notes=notes)


class Beam(NamedTuple):
    """One continuation that a search is considering."""

    tokens: Tokens
    logprob: float  # the sum over its tokens

    def score(self, length_penalty: float) -> float:
        """What finished beams are ranked by. The length counts new tokens only."""
        return self.logprob / len(self.tokens) ** length_penalty


Pairs = Iterable[tuple[Tokens, float]]


@dataclass(init=False)
class BeamStep:
    """One round of beam search. A ranked beam that is in neither other list was pruned."""

    ranked: list[Beam]  # this round's leading extensions, best first
    live: list[Beam]  # those that go on
    finished: list[Beam]  # the best that have ended so far, best first
    length_penalty: float  # what they are ranked under

    def __init__(
        self, ranked: Pairs, live: Pairs, finished: Pairs = (), length_penalty: float = 0.0
    ) -> None:
        lists = ([Beam(*pair) for pair in pairs] for pairs in (ranked, live, finished))
        (self.ranked, self.live, self.finished), self.length_penalty = lists, length_penalty
        if not self.live and not self.finished:
            raise ValueError(tr(NOTHING_LEFT))
