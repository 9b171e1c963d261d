"""Lesson 13's decoder. It needs only torch and a transformers network, and nothing of ours."""

import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor


def with_cache(network: Any) -> Any:
    """The network with a fresh KV cache, which remembers all that it is given."""
    from transformers import DynamicCache

    # Older versions of transformers, such as Colab's, have only the second name.
    has_new_name = "cache" in inspect.signature(network.forward).parameters
    name = "cache" if has_new_name else "past_key_values"
    return functools.partial(network, **{name: DynamicCache(config=network.config)})


def cached_greedy(network: Any, prompt: list[int], count: int) -> Iterator[int]:
    """Yield `count` greedy tokens. The network reads each token once."""
    read, unread = with_cache(network), prompt
    for _ in range(count):
        token = int(read(torch.tensor([unread])).logits[0, -1].argmax())
        yield token
        unread = [token]


def left_pad(prompts: list[list[int]]) -> tuple[Tensor, Tensor, Tensor]:
    """(ids, mask, positions), each with a row for each prompt. Padding is 0 in all three."""
    width = max(map(len, prompts))
    ids = torch.tensor([[0] * (width - len(each)) + each for each in prompts])
    mask = torch.tensor([[0] * (width - len(each)) + [1] * len(each) for each in prompts])
    return ids, mask, (mask.cumsum(-1) - 1).clamp(min=0)


def generate(
    network: Any,
    prompts: list[list[int]],
    choose: Callable[[Tensor], int],
    limit: int,
    end_id: int,
) -> Iterator[list[int]]:
    """At each step, yield a token for each prompt. A text that has ended repeats end_id."""
    read, (ids, mask, positions) = with_cache(network), left_pad(prompts)
    ended = [False] * len(prompts)
    for _ in range(limit):
        logits = read(ids, attention_mask=mask, position_ids=positions).logits[:, -1]
        tokens = [end_id if done else choose(row) for row, done in zip(logits, ended)]
        yield tokens
        ended = [token == end_id for token in tokens]
        if all(ended):
            break
        ids, positions = torch.tensor(tokens)[:, None], positions[:, -1:] + 1
        mask = torch.cat([mask, torch.ones_like(ids)], -1)  # it covers the cache too


def safe_text(text: str, stop: str) -> str:
    """The part of a growing text that no later token can change, or turn into the stop string."""
    if stop in text:
        return text[: text.index(stop)]
    text = text.rstrip("\ufffd")
    for start in range(len(text)):
        if stop.startswith(text[start:]):
            return text[:start]
    return text
