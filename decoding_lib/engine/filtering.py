"""Running filters: their checks, what they are told, and their place in a plain strategy."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from functools import wraps
from inspect import signature
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from decoding_lib.engine.records import require_choice
from decoding_lib.language import tr
from decoding_lib.limits import RULES, require
from decoding_lib.models import Model, Tokens
from decoding_lib.models.base import split_source

Filter = Callable[..., Tensor]
Filters = Iterable[Filter]
Seed = int | tuple[int, int]


def checked(plain: Filter) -> Filter:
    """Check a filter's settings, and hand it float32 rows on the CPU, one at a time."""
    parameters = signature(plain)

    @wraps(plain)
    def guarded(*args: Any, **kwargs: Any) -> Tensor:
        given = parameters.bind(*args, **kwargs).arguments
        require(**{name: value for name, value in given.items() if name in RULES})
        if "t" in given:  # beyond these, dividing by it gives inf or NaN
            given["t"] = 0 if given["t"] < 1e-6 else min(given["t"], 1e30)
        logits = given.pop("logits")
        ends = given.get("end_id")
        if isinstance(ends, Set | Sequence):  # any of several may end a text
            return torch.stack([guarded(logits, **given | {"end_id": i}) for i in ends]).amax(0)
        if logits.ndim > 1:
            return torch.stack([guarded(row, **given) for row in logits])
        return plain(logits.detach().to("cpu", torch.float32), **given).to(logits.device)

    return guarded


def as_list(filters: Filters) -> list[Filter]:
    """An iterator would be used up by the first step."""
    if callable(filters):
        raise TypeError(tr("filters must be a list, even of one: filters=[my_filter]."))
    return list(filters)


def name_of(one_filter: Filter) -> str:
    function = getattr(one_filter, "func", one_filter)  # inside a partial
    return getattr(function, "__name__", type(function).__name__)


def filter_stream(seed: Seed) -> np.random.Generator:
    """Apart from the sampler's stream, so that a filter's draws leave the other draws alone."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[0]))


def apply_filters(
    filters: Filters,
    logits: Tensor,
    prompt: Tokens,
    new: Tokens,
    rng: np.random.Generator | None = None,
) -> Tensor:
    """Pass the logits through each filter in turn. Each gets its own copy of everything.

    A filter asks for more by a parameter's name: `tokens` for the text so far, `new` for its
    generated part, and `rng` for the run's random numbers. A value bound by `partial` stays.
    """
    return run_chain(
        chain_of(filters), logits, prompt, new, rng or filter_stream((0, len(new)))
    )


def chain_of(filters: Filters) -> list[tuple[Filter, set[str]]]:
    """Each filter with the parameters that it leaves open. A run looks these up only once."""
    return [
        (each, signature(each).parameters.keys() - getattr(each, "keywords", {}))
        for each in as_list(filters)
    ]


def run_chain(
    chain: list[tuple[Filter, set[str]]],
    logits: Tensor,
    prompt: Tokens,
    new: Tokens,
    rng: np.random.Generator,
) -> Tensor:
    shape = logits.shape
    for one_filter, wanted in chain:
        offered = {"tokens": split_source(prompt)[1] + new, "new": list(new), "rng": rng}
        logits = one_filter(
            logits.clone(), **{key: offered[key] for key in wanted & {*offered}}
        )
        if not (isinstance(logits, Tensor) and logits.shape == shape and logits.max() < np.inf):
            raise ValueError(
                tr(
                    "The filter {one_filter} must return a tensor with a logit for every token, "
                    "and no NaN or +inf.",
                    one_filter=name_of(one_filter),
                )
            )
    return logits


def with_filters(
    search: Callable[[Any], Iterable[int]],
    model: Model,
    prompt: Tokens,
    filters: Filters,
    seed: Seed,
) -> Iterator[tuple[int, Tensor, Tensor]]:
    """Run `search` on a model whose logits come filtered: (token, logits, filtered) a step."""
    chain, rng = chain_of(filters), filter_stream(seed)
    raw = filtered = torch.empty(0)

    def logits(sequences: list[Tokens]) -> Tensor:
        nonlocal raw, filtered
        (raw,) = model.logits(sequences)
        filtered = run_chain(chain, raw, prompt, sequences[0][len(prompt) :], rng)
        require_choice(filtered)
        return filtered[None]

    for token in search(SimpleNamespace(logits=logits, end_ids=model.end_ids)):
        yield token, raw, filtered
