"""Contrastive search (Su et al. 2022): likely, but unlike the text so far."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from decoding_lib.engine.filtering import Filters, Seed, with_filters
from decoding_lib.engine.records import Steps, best_ids, record
from decoding_lib.limits import require
from decoding_lib.models import Model, Tokens, prefixes
from decoding_lib.strategies.loop import write


def contrastive_scores(
    probs: Tensor, candidates: Tensor, earlier: Tensor, alpha: float
) -> Tensor:
    """Each candidate's confidence, less its likeness to the earlier token that is most like it."""
    lengths = candidates.norm(dim=-1)[:, None] * earlier.norm(dim=-1)
    cosines = candidates @ earlier.T / lengths  # a row for each candidate
    return (1 - alpha) * probs - alpha * cosines.amax(-1)


def contrastive_choice(
    model: Model, tokens: Tokens, logits: Tensor, earlier: Tensor, k: int, alpha: float
) -> int:
    """The best-scoring of the k likeliest tokens."""
    probs = logits.softmax(-1)  # out of the whole vocabulary
    ids = [i for i in probs.topk(min(k, len(probs))).indices.tolist() if probs[i] > 0]
    candidates = model.vectors([tokens + [i] for i in ids])
    scores = contrastive_scores(probs[ids], candidates, earlier, alpha)
    return ids[int(scores.argmax())]


def contrastive_search(
    model: Model,
    prompt: Tokens,
    k: int = 4,
    alpha: float = 0.6,
    max_new_tokens: int = 20,
    filters: Filters = (),
    seed: Seed = 0,
    choice: Callable[..., int] = contrastive_choice,
    scores: Callable[..., Tensor] = contrastive_scores,
) -> Steps:
    """Contrastive search, step by step. Each step notes the contest, as `scores` sees it."""
    require(candidates=k, alpha=alpha)
    model.check_room(prompt, max_new_tokens, k)
    text, earlier = list(prompt), model.vectors(prefixes(prompt))

    def choose(logits: Tensor, tokens: Tokens) -> int:
        return choice(model, tokens, logits, earlier, k, alpha)

    search = partial(write, prompt=prompt, choose=choose, max_new_tokens=max_new_tokens)
    for token, logits, filtered in with_filters(search, model, prompt, filters, seed):
        ids = list(dict.fromkeys([*best_ids(filtered, k), token]))
        probs, vectors = filtered.softmax(-1)[ids], model.vectors([text + [i] for i in ids])
        # At alpha = 1 a score is minus the penalty.
        columns = (
            probs,
            -scores(probs, vectors, earlier, 1),
            scores(probs, vectors, earlier, alpha),
        )
        contest = list(zip(ids, *(column.tolist() for column in columns)))
        shortlisted = torch.full_like(filtered, -torch.inf)
        shortlisted[ids] = filtered[ids]
        nearest = (vectors @ earlier.T / earlier.norm(dim=-1)).argmax(-1).tolist()
        twins = [range(len(text))[i - len(earlier)] for i in nearest]  # as positions in `text`
        yield record(token, logits, shortlisted, alpha=alpha, contest=contest, most_like=twins)
        text, earlier = text + [token], torch.cat([earlier, vectors[ids.index(token), None]])
