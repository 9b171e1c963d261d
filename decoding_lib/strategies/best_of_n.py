"""Best-of-n: sample several answers, then choose one."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import takewhile
from math import inf
from typing import NamedTuple

from decoding_lib.engine.batching import lockstep
from decoding_lib.engine.filtering import Filters, as_list
from decoding_lib.engine.records import Step, Steps
from decoding_lib.engine.runners import last
from decoding_lib.language import tr
from decoding_lib.limits import require
from decoding_lib.models import Model, Tokens
from decoding_lib.strategies.sampling import sample


class Sample(NamedTuple):
    text: str
    mean_logprob: float  # per token, so that a short answer has no advantage


class Shortlist(NamedTuple):
    """One round of best-of-n: the samples as far as they are written, and the leader."""

    samples: list[Sample]
    best: Sample


def by_likelihood(samples: list[Sample]) -> Sample:
    """The sample that the model itself finds likeliest."""
    return max(samples, key=lambda each: each.mean_logprob)


def by_vote(samples: list[Sample]) -> Sample:
    """The commonest answer. Among equally common ones, the first."""
    texts = [each.text for each in samples]
    return max(samples, key=lambda each: texts.count(each.text))  # the first of equals


def by_checker(samples: list[Sample], passes: Callable[[str], bool]) -> Sample:
    """The likeliest sample that passes the check, or the likeliest of all if none does."""
    good = [each for each in samples if passes(each.text)]
    return by_likelihood(good or samples)


def first_line(model: Model, steps: Steps) -> Steps:
    """Stop a run at its first line break."""
    return takewhile(lambda step: b"\n" not in model.token_bytes(step.token), steps)


def as_sample(model: Model, steps: list[Step]) -> Sample:
    mean_logprob = sum(step.logprob for step in steps) / len(steps) if steps else -inf
    pieces = model.pieces([step.token for step in steps if step.token not in model.end_ids])
    return Sample("".join(pieces).strip(), mean_logprob)


def samples_together(
    model: Model,
    prompts: list[Tokens],
    max_new_tokens: int,
    filters: Filters,
    seed: int,
    cut: Callable[[Steps], Steps] = iter,
) -> Iterator[list[list[Step]]]:
    """Write a sample for each prompt, in batches. After each round, yield all steps so far."""
    filters = as_list(filters)

    def start(i: int) -> Steps:
        return cut(sample(model, prompts[i], max_new_tokens, filters, (seed, i)))

    return lockstep(model, prompts, start, max_new_tokens, filters)


def best_of_n(
    model: Model,
    prompt: Tokens,
    choose: Callable[[list[Sample]], Sample] = by_likelihood,
    n: int = 8,
    max_new_tokens: int = 16,
    filters: Filters = (),
    seed: int = 0,
) -> Iterator[Shortlist]:
    """Write n one-line answers side by side. The last shortlist holds the winner."""
    if isinstance(seed, tuple):
        raise TypeError(
            tr("best_of_n is a batch already. Run it with dl.last(best_of_n(...)).")
        )
    require(answers=n, seed=seed)
    cut = partial(first_line, model)
    for traces in samples_together(model, [prompt] * n, max_new_tokens, filters, seed, cut):
        samples = [as_sample(model, steps) for steps in traces]
        yield Shortlist(samples, choose(samples))


def sample_pools(
    model: Model,
    prompts: list[Tokens],
    n: int = 8,
    max_new_tokens: int = 16,
    filters: Filters = (),
    seed: int = 0,
) -> list[list[Sample]]:
    """n one-line answers to each of many prompts. Every answer has its own random numbers."""
    require(answers=n, samples=n * len(prompts), seed=seed)
    asked, cut = [prompt for prompt in prompts for _ in range(n)], partial(first_line, model)
    traces = last(samples_together(model, asked, max_new_tokens, filters, seed, cut))
    samples = [as_sample(model, steps) for steps in traces]
    return [samples[start : start + n] for start in range(0, len(samples), n)]
