"""Filters: functions from one row of logits to another. -inf removes a token."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from decoding_lib.engine.filtering import checked
from decoding_lib.models import Tokens


@checked
def temperature(logits: Tensor, t: float) -> Tensor:
    """Divide the logits by t: below 1 sharpens the distribution, above 1 flattens it."""
    if t == 0:  # we cannot divide by 0, so take the limit: only the best token is left
        only_best = torch.full_like(logits, -torch.inf)
        only_best[logits.argmax()] = logits.max()
        return only_best
    return logits / t


@checked
def top_k(logits: Tensor, k: int) -> Tensor:
    """Keep the k likeliest tokens, and any that tie with the last. k = 0 turns it off."""
    if k == 0 or k >= len(logits):
        return logits
    cut = logits.topk(k).values[-1]  # the k-th highest logit
    return logits.masked_fill(logits < cut, -torch.inf)


@checked
def top_p(logits: Tensor, p: float) -> Tensor:
    """Keep the fewest likeliest tokens whose mass reaches p, and any that tie with the last."""
    if p == 1:
        return logits
    ranked = -torch.tensor(np.sort(-logits.numpy()))  # high to low; torch's sort is slower
    totals = ranked.softmax(-1).cumsum(-1)
    short = (totals[:-1] < p - 1e-6).sum()  # 1e-6, so that rounding cannot add a token
    return logits.masked_fill(logits < ranked[short], -torch.inf)  # the next one crosses p


@checked
def min_p(logits: Tensor, p: float) -> Tensor:
    """Keep the tokens that are at least p times as likely as the best one."""
    probs = logits.softmax(-1)
    return logits.masked_fill(probs < p * probs.max(), -torch.inf)


@checked
def xtc(logits: Tensor, rng: np.random.Generator, threshold: float, chance: float) -> Tensor:
    """Now and then, remove all the tokens above the threshold but the least likely of them."""
    above = logits.softmax(-1) > threshold
    if rng.random() < chance and above.any():
        return logits.masked_fill(logits > logits[above].min(), -torch.inf)
    return logits


@checked
def frequency_penalty(logits: Tensor, new: Tokens, amount: float) -> Tensor:
    """Subtract `amount` from a token's logit for each time that it has been generated."""
    counts = torch.tensor(new, dtype=torch.long).bincount(minlength=len(logits))
    return logits - amount * counts


def presence_penalty(logits: Tensor, new: Tokens, amount: float) -> Tensor:
    """Subtract `amount` once from the logit of each token that has been generated."""
    return frequency_penalty(logits, list(set(new)), amount)


@checked
def repetition_penalty(logits: Tensor, tokens: Tokens, penalty: float) -> Tensor:
    """Lower the logit of each token that is in the text so far, the prompt included."""
    seen, logits = list(set(tokens)), logits.clone()
    before = logits[seen]
    # Dividing a negative logit would raise it, so those are multiplied.
    logits[seen] = torch.where(before > 0, before / penalty, before * penalty)
    return logits


def ban(logits: Tensor, ids: Iterable[int]) -> Tensor:
    """Remove the given tokens."""
    logits = logits.float().clone()
    logits[..., list(ids)] = -torch.inf
    return logits


@checked
def no_repeat_ngram(logits: Tensor, tokens: Tokens, n: int) -> Tensor:
    """Remove each token that would complete a run of n tokens that the text already has."""
    if n == 0:
        return logits
    ngrams = (tokens[i : i + n] for i in range(len(tokens) - n + 1))
    ending = tokens[len(tokens) - n + 1 :]  # the last n - 1 tokens
    return ban(logits, [ngram[-1] for ngram in ngrams if ngram[:-1] == ending])


@checked
def min_length(logits: Tensor, new: Tokens, n: int, end_ids: Iterable[int]) -> Tensor:
    """Remove end-of-text until n tokens have been generated."""
    return ban(logits, end_ids) if len(new) < n else logits
