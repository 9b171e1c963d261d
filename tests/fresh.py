"""Prompts that no lesson uses, and measures of what comes of them."""

from functools import partial
from math import log2
from statistics import mean

import decoding_lib as dl
from decoding_lib import filters as f
from decoding_lib.metrics import perplexity
from decoding_lib.strategies import sample
from decoding_lib.strategies.speculative import look_up
from decoding_lib.texts import read_pairs

PROMPTS = [
    "The museum opens at",
    "My grandmother used to",
    "After the storm, the",
    "Scientists have long wondered",
    "The best way to learn",
    "She looked at the map and",
    "Our new office is",
    "Yesterday the council",
]


def heat(t):
    return partial(f.temperature, t=t)


def repeating(results):
    """How many texts repeat a run of four tokens."""
    runs = [list(zip(*(each.token_ids[i:] for i in range(4)))) for each in results]
    return sum(len(set(each)) < len(each) for each in runs)


def with_tail(results):
    return sum(any(step.rank > 1000 for step in each.steps) for each in results)


def samples(model, *filters, length=40):
    return dl.run_many(sample, model, PROMPTS, length, seed=1, filters=filters)


def looked_up(result):
    """The share of a text's tokens that prompt lookup would guess."""
    ids = result.token_ids
    return mean(look_up(result.prompt + ids[:i], 1) == [each] for i, each in enumerate(ids))


def rows_along(model, results):
    """The logits at each step of each text."""
    return model.logits(
        [r.prompt + r.token_ids[:i] for r in results for i in range(len(r.steps))]
    )


def surprise(result):
    return log2(perplexity(result))


def translations():
    sources, references = zip(*read_pairs(dl.DATA / "sentence_pairs.csv")[48:])
    return [f"translate English to German: {each}" for each in sources], references
