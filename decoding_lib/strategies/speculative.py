"""Speculative decoding (Leviathan et al. 2023): guess cheaply, check the guesses in one pass."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from decoding_lib.engine.filtering import (
    Filters,
    Seed,
    as_list,
    chain_of,
    filter_stream,
    run_chain,
)
from decoding_lib.engine.records import Steps, record, require_choice
from decoding_lib.limits import require
from decoding_lib.models import Model, Tokens
from decoding_lib.strategies.sampling import gumbel_draw

Draft = list[tuple[int, Tensor]]  # each guess, with the probabilities that it was drawn from


def accept_or_correct(p: Tensor, q: Tensor, guess: int, rng: np.random.Generator) -> int:
    """The token to write, given a guess drawn from q, so that what is written follows p."""
    if rng.random() < float(p[guess] / q[guess]):  # the coin; a ratio of 1 or more always wins
        return guess
    shortfall = (p - q).clamp(min=0)  # where the draft offers too little
    return gumbel_draw(shortfall.log(), rng)  # logs serve as logits, and need no rescaling


def look_up(tokens: Tokens, length: int) -> Tokens:
    """Guess that the text goes on as it did the last time that it ended like this."""
    for size in (3, 2, 1):  # a longer match is a better guide
        for start in reversed(range(len(tokens) - size)):
            if tokens[start : start + size] == tokens[-size:]:
                return (tokens[start + size :] * length)[:length]  # round again, if it is short
    return []


def lookup_draft(model: Model, prompt: Tokens, new: Tokens, length: int, *_: object) -> Draft:
    """Guess by prompt lookup. It does not draw, so q is 1 for the guess."""
    guesses = look_up([token for token in prompt + new if token >= 0], length)
    certain = torch.zeros(len(guesses), model.vocab_size)
    certain[range(len(guesses)), guesses] = 1
    return list(zip(guesses, certain))


def model_draft(
    drafter: Model,
    model: Model,
    prompt: Tokens,
    new: Tokens,
    length: int,
    filters: Filters,
    rng: np.random.Generator,
) -> Draft:
    """Guess by sampling from a smaller model, under the same filters."""
    model.check_same_tokens(drafter)
    draft: Draft = []
    chain = chain_of(filters)
    for _ in range(length):
        logits = run_chain(chain, drafter.logits([prompt + new])[0], prompt, new, rng)
        if logits.max() == -torch.inf:  # the filters leave it nothing to guess
            break
        new = new + [gumbel_draw(logits, rng)]
        draft.append((new[-1], logits.softmax(-1)))
        if new[-1] in model.end_ids:
            break
    return draft


def speculative(
    model: Model,
    prompt: Tokens,
    propose: Callable[..., Draft],
    draft_length: int = 8,
    max_new_tokens: int = 20,
    filters: Filters = (),
    seed: Seed = 0,
    judge: Callable[..., int] = accept_or_correct,
) -> Steps:
    """Sample from `model`, several tokens a pass. With temperature 0 as a filter: greedy."""
    require(draft_length=draft_length)
    model.check_room(prompt, max_new_tokens)
    filters, rng = as_list(filters), np.random.default_rng(seed)
    chain, filter_rng = chain_of(filters), filter_stream(seed)
    new: Tokens = []
    while len(new) < max_new_tokens:
        length = min(draft_length, max_new_tokens - len(new) - 1)
        draft = propose(model, prompt, new, length, filters, rng)
        guesses = [guess for guess, _ in draft]
        texts = [prompt + new + guesses[:i] for i in range(len(draft) + 1)]
        rows = model.logits(texts)  # one pass
        for i, logits in enumerate(rows):
            filtered = run_chain(chain, logits, prompt, new, filter_rng)
            require_choice(filtered)
            if i < len(draft):
                guess, q = draft[i]
                token = judge(filtered.softmax(-1), q, guess, rng)
                outcome = "accepted" if token == guess else "corrected"
            else:  # no guess is left, but the pass has given us this row anyway
                token, outcome = gumbel_draw(filtered, rng), "extra"
            new.append(token)
            yield record(token, logits, filtered, outcome=outcome, guesses=guesses, position=i)
            if token in model.end_ids:
                return
            if outcome == "corrected":  # the later guesses followed a wrong one
                break
