"""Numbers that describe a generated text. None of them is a measure of quality by itself."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from decoding_lib.engine.results import Result
from decoding_lib.engine.runners import replay

# Chinese and Japanese put no spaces between words, so each character counts as one.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff\U00020000-\U000323af"
MARKS = "\u3001-\u303f\uff01-\uff0f\uff1a-\uff1f"  # their punctuation, which no space follows


def words(text: str) -> list[str]:
    """Punctuation stays with the word before it."""
    return re.findall(rf"(?:[{UNSPACED}]|[^\s{UNSPACED}{MARKS}]+)[{MARKS}]*", text)


def has_word(text: str, word: str) -> bool:
    """As a whole word, whatever its case. A Chinese word may stand anywhere."""
    spelt = rf"[{UNSPACED}]|[^\W{UNSPACED}]+|[{MARKS}]"
    found, wanted = (" ".join(re.findall(spelt, each.lower())) for each in (text, word))
    return f" {wanted} " in f" {found} "


def rep_n(text: str, n: int) -> float:
    """The percentage of the text's n-word runs that repeat an earlier one."""
    found = words(text)
    ngrams = [tuple(found[i : i + n]) for i in range(len(found) - n + 1)]
    return 100 * (1 - len(set(ngrams)) / len(ngrams)) if ngrams else 0.0


def diversity(text: str) -> float:
    """1 for a text that repeats no run of 2, 3 or 4 words; near 0 for one that loops."""
    if len(words(text)) < 4:
        return math.nan  # "not a number": it is too short to tell
    return math.prod(1 - rep_n(text, n) / 100 for n in (2, 3, 4))


def variety(texts: Sequence[str]) -> float:
    """How unlike samples of one prompt are: the share of a pair's words that only one has."""
    pairs = combinations([set(words(text)) for text in texts], 2)
    shares = [len(a ^ b) / len(a | b) for a, b in pairs if a and b]
    return sum(shares) / len(shares) if shares else math.nan


def perplexity(result: Result) -> float:
    """The model was as unsure as if each token were one of this many equal choices."""
    return math.exp(-result.logprob / len(result.steps))


def coherence(result: Result) -> float:
    """How much the prompt raises the continuation's log-probability, per token."""
    without_prompt = replay(result.model, "", result.token_ids)
    return (result.logprob - without_prompt.logprob) / len(result.steps)


@lru_cache(maxsize=4096)  # samples of one sentence are often the same
def chrf(text: str, reference: str) -> float:
    """From 0 to 100: how far the two share their runs of 1 to 6 characters (Popović 2015)."""
    from sacrebleu import sentence_chrf  # only lesson 14 needs it

    return sentence_chrf(text, [reference]).score


def entropy(logits: Tensor) -> float:
    """In bits: 0 for a certain token, log2(n) for n equally likely ones."""
    return float(torch.special.entr(logits.float().softmax(-1)).sum() / np.log(2))


def same_distribution(logits: Tensor, other: Tensor) -> bool:
    """Do two rows of logits disagree about less than 0.1% of the probability?"""
    ours, theirs = logits.softmax(-1), other[: len(logits)].softmax(-1)  # a network may pad
    return float((ours - theirs).abs().sum()) / 2 < 0.001


def similarities(vectors: Tensor) -> Tensor:
    """The cosine between each pair of vectors: [n, dimensions] -> [n, n]."""
    unit = normalize(vectors)
    return unit @ unit.T


def isotropy(vectors: Tensor) -> float:
    """1 minus the mean cosine between different vectors: near 0 if all point the same way."""
    return 1 - float(similarities(vectors)[~torch.eye(len(vectors), dtype=torch.bool)].mean())


def mean_interval(values: Sequence[float]) -> tuple[float, float, float]:
    """(mean, low, high): a 95% bootstrap interval, from 2,000 resamples. NaNs are left out."""
    values = [value for value in values if not math.isnan(value)]
    if len(values) < 2:  # one value says nothing about the spread
        return (*values, math.nan)[0], math.nan, math.nan
    resamples = np.random.default_rng(0).choice(values, (2000, len(values)))
    low, high = np.percentile(resamples.mean(1), [2.5, 97.5])
    return float(np.mean(values)), float(low), float(high)


def paired_difference(
    ours: Sequence[float], theirs: Sequence[float]
) -> tuple[float, float, float]:
    """(mean, low, high) of ours - theirs, prompt by prompt. A pair with a NaN is left out.

    It is Student's 95% interval, since a bootstrap's is too narrow for a dozen prompts.
    """
    gaps = [a - b for a, b in zip(ours, theirs, strict=True) if not math.isnan(a - b)]
    if len(gaps) < 2:
        return mean_interval(gaps)
    t = np.percentile(np.abs(np.random.default_rng(0).standard_t(len(gaps) - 1, 200_000)), 95)
    mean, margin = float(np.mean(gaps)), float(t * np.std(gaps, ddof=1) / math.sqrt(len(gaps)))
    return mean, mean - margin, mean + margin
