"""When an answer counts as right, and when later cells can go on with a wrong one."""

import operator
import reprlib
from itertools import islice
from math import inf, isclose, sqrt
from numbers import Real
from typing import Any

import numpy as np
import torch
from torch import Tensor

from decoding_lib.language import tr


class Items(list[Any]):
    kind: type = list  # what the learner made it as, for showing it to them


def plain(value: Any) -> Any:
    """Tensors, arrays, tuples and generators become lists, so that any of them is accepted.

    Anything but those, a number, a text or None becomes its repr, which is safe to compare.
    """
    if isinstance(value, Tensor | np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple | set | frozenset | range) or hasattr(value, "__next__"):
        items = Items(map(plain, islice(value, 100_000)))  # it may never end
        items.kind = type(value)
        return items
    if (
        value is None
        or isinstance(value, str)
        or (isinstance(value, int) and abs(value) < 2**53)
    ):
        return value
    return float(value) if isinstance(value, Real) else repr(value)


def close(actual: Any, expected: Any) -> bool:
    """Equal, but for rounding."""
    if isinstance(expected, list):
        same_length = isinstance(actual, list) and len(actual) == len(expected)
        return same_length and all(map(close, actual, expected))
    if isinstance(expected, Real) and isinstance(actual, Real):
        return isclose(actual, expected, rel_tol=1e-4, abs_tol=1e-6)
    return type(actual) is type(expected) and actual == expected


def is_row(answer: Any, like: Any) -> bool:
    numbers = isinstance(answer, list) and all(isinstance(x, int | float) for x in answer)
    return numbers and len(answer) == len(like)


def same_odds(actual: Any, expected: Any) -> bool:
    """For logits: the same probabilities."""
    if not is_row(actual, expected):
        return False
    ours, theirs = torch.tensor([expected, actual], dtype=torch.float64).softmax(-1)
    return theirs.allclose(ours, rtol=2e-3, atol=1e-7)


def same_logits(actual: Any, expected: Any) -> bool:
    """For logits: the same probabilities, and the same tokens removed."""
    return same_odds(actual, expected) and all(
        (a == -inf) == (b == -inf) for a, b in zip(actual, expected)
    )


def is_cut(answer: Any, logits: Tensor, fewest: int, loosest: Tensor) -> bool:
    """The likeliest tokens, in proportion: at least `fewest`, and at most those of `loosest`."""
    if not is_row(answer, logits):
        return False
    kept = torch.tensor(answer) > -inf
    return (
        fewest <= int(kept.sum()) <= int(loosest.isfinite().sum())
        and bool(logits[kept].min() >= logits.masked_fill(kept, -inf).max())
        and same_logits(answer, logits.masked_fill(~kept, -inf).tolist())
    )


def same_set(actual: Any, expected: Any) -> bool:
    """For token ids in any order."""
    return is_row(actual, expected) and set(actual) == set(expected)


def near(shares: Any, chances: Any, calls: int) -> bool:
    """Each share of the calls is within five standard deviations of its chance."""
    return is_row(shares, chances) and all(
        abs(share - p) <= 5 * sqrt(abs(p * (1 - p)) / calls) + 2 * (0 < p < 1) / calls
        for share, p in zip(shares, chances)
    )


def as_token(value: Any, vocab_size: int) -> int:
    if not hasattr(value, "__index__") or not 0 <= operator.index(value) < vocab_size:
        raise ValueError(
            tr("It gave {value}, which is not a token id.", value=reprlib.repr(value))
        )
    return int(value)


def as_numbers(value: Any, like: Tensor, *_: Any) -> Tensor:
    if value is None:
        raise ValueError(tr("It gave None. Does every path through it end with `return`?"))
    row = torch.as_tensor(value, dtype=torch.float32)
    if row.shape != like.shape or not row.max() < inf:
        raise ValueError(
            tr("It must give {count:,} numbers, and no NaN or +inf.", count=len(like))
        )
    return row


def as_logits(value: Any, logits: Tensor, *_: Any) -> Tensor:
    if (row := as_numbers(value, logits)).max() == -inf:
        raise ValueError(tr("It removed every token."))
    return row
