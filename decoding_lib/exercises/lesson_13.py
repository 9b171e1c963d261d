"""Exercises for lesson 13."""

from collections import Counter
from functools import cache
from typing import Any

import torch
from torch import Tensor

from decoding_lib.exercises.answers import as_token, is_row
from decoding_lib.exercises.cases import Rng, pick, random_tokens
from decoding_lib.exercises.exercise import Case, Exercise
from decoding_lib.exercises.source import Function
from decoding_lib.language import later, tr
from decoding_lib.models import Tokens
from decoding_lib.models.watching import watching
from decoding_lib.strategies.bare import (
    cached_greedy,
    generate,
    left_pad,
    safe_text,
    with_cache,
)

SIZE = 8  # so few tokens that end-of-text comes up often


@cache
def tiny() -> Any:
    """GPT-2 adds a vector for each position, so a wrong position changes its tokens."""
    from transformers import GPT2Config, GPT2LMHeadModel

    class Tiny(GPT2LMHeadModel):
        def __deepcopy__(self, _: Any) -> Any:
            return self  # copying it for each call would take most of the time

        def __repr__(self) -> str:
            return tr("a tiny random GPT-2")

    sizes = {"n_embd": 16, "n_layer": 1, "n_head": 2, "n_positions": 128, "vocab_size": SIZE}
    ends = {"bos_token_id": None, "eos_token_id": None, "tie_word_embeddings": False}
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        network = Tiny(GPT2Config(**sizes, **ends, initializer_range=0.4))
    network.eval().requires_grad_(False)
    network.transformer.h[0].attn.c_proj.weight.mul_(3)  # so that the context matters too
    network.config.eos_token_id = next(cached_greedy(network, [3, 1, 4], 1))  # to be ignored
    return network


def with_reads(function: Function, network: Any, *rest: Any) -> list[Any]:
    """Right tokens are not enough: they could have come without a cache."""
    with watching(network) as calls:
        tokens = list(zip(function(network, *rest), range(50)))
    reads = [call["input_ids"].shape[-1] for call in calls]
    return [[token for token, _ in tokens], reads[: len(tokens)]]


WITH_READS = later(
    "First come the tokens, then how many the network read in each row, at each step."
)

CACHED_GREEDY = Exercise(
    cached_greedy,
    lambda: [(tiny(), [3, 1, 4], count) for count in (1, 3, 0)],
    lambda rng: (tiny(), random_tokens(rng, SIZE, 9), pick(rng, 2, 6)),
    generated=6,
    observe=with_reads,
    observed=WITH_READS,
    usable=lambda token, network, *_: as_token(token, network.config.vocab_size),
)


def random_prompts(rng: Rng) -> list[Tokens]:
    return [random_tokens(rng, SIZE, 7) for _ in range(pick(rng, 1, 2, 3, 5))]


def as_batch(value: Any, prompts: list[Tokens]) -> tuple[Tensor, ...]:
    shape = len(prompts), max(map(len, prompts))
    whole = [isinstance(p, Tensor) and p.dtype in (torch.int, torch.long) for p in value]
    if whole != [True] * 3 or any(part.shape != shape for part in value):
        raise ValueError(
            tr(
                "It must give three tensors of whole numbers, each of shape {shape}.",
                shape=shape,
            )
        )
    return tuple(part.long() for part in value)


LEFT_PAD = Exercise(
    left_pad,
    [([[5, 6]],), ([[5, 6, 7], [4]],), ([[0, 3], [2, 0, 1]],)],
    lambda rng: (random_prompts(rng),),
    observe=lambda function, prompts: as_batch(function(prompts), prompts),
    usable=as_batch,
)


def likeliest(logits: Tensor) -> int:
    """a function that takes the likeliest token"""
    return int(logits.argmax())


def touchy(logits: Tensor) -> int:
    """a function whose choice changes with the smallest change in the logits"""
    return int(logits.max() * 50) % len(logits)


class Fickle:
    """a function whose choice changes when it is asked again, as a draw's does"""

    def __init__(self) -> None:
        self.asked: Counter[int] = Counter()

    def __call__(self, logits: Tensor) -> int:
        self.asked[row := round(float(logits.sum()) * 100)] += 1
        return (touchy(logits) + (self.asked[row] > 1)) % len(logits)


def as_step(tokens: Any, network: Any, prompts: list[Tokens], *_: Any) -> Tokens:
    if len(tokens) != len(prompts):
        raise ValueError(tr("It must yield a list with a token for each prompt."))
    return [as_token(token, network.config.vocab_size) for token in tokens]


GENERATE = Exercise(
    generate,
    lambda: (
        [
            (tiny(), prompts, likeliest, limit, 7)
            for prompts in ([[3, 1, 4]], [[3, 1, 4], [5]])
            for limit in (1, 4)
        ]
        + [(tiny(), [[3, 1, 4]], Fickle(), 4, 7)]
    ),
    lambda rng: (
        tiny(),
        random_prompts(rng),
        pick(rng, likeliest, touchy, touchy),
        pick(rng, 3, 9),
        int(rng.integers(SIZE)),
    ),
    generated=14,
    observe=with_reads,
    observed=WITH_READS,
    usable=as_step,
)


def random_text(rng: Rng) -> Case:
    def letters(options: str, longest: int) -> str:
        return "".join(rng.choice(list(options), rng.integers(1, longest + 1)))

    stop = letters("aab\n你", 6)
    false_starts = "".join(stop[: rng.integers(len(stop))] for _ in range(rng.integers(3)))
    before = letters("ab\n你\ufffd", 12) * pick(rng, 0, 1, 1)
    return before + false_starts + pick(rng, "", "", "\ufffd"), stop


def as_text(value: Any, text: str, *_: Any) -> str:
    if not (isinstance(value, str) and text.startswith(value)):
        raise ValueError(tr("It must give a start of the text."))
    return value


SAFE_TEXT = Exercise(
    safe_text,
    [
        (text, "\nQ:")
        for text in ["Yes.", "Yes.\nQ: And\nQ:", "Yes.\nQ", "A\nQuite", "你\ufffd", ""]
    ]
    + [("\nQ", "\nQ:"), ("\n\n", "\n\nQ:"), ("baa", "aab"), ("A你\ufffd\ufffd", "你好")],
    random_text,
    generated=200,
    usable=as_text,
)


def after_pruning(network: Any, beams: list[Tokens], parents: Tokens, tokens: Tokens) -> Tensor:
    read = with_cache(network)
    (cache,) = read.keywords.values()
    read(torch.tensor(beams))
    cache.reorder_cache(torch.tensor(parents))
    return read(torch.tensor(tokens)[:, None]).logits[:, -1]


def same_rows(answer: Any, right: Any) -> bool:
    rows = (
        isinstance(answer, list)
        and len(answer) == len(right)
        and all(map(is_row, answer, right))
    )
    return rows and torch.tensor(answer).float().allclose(torch.tensor(right), atol=1e-3)


AFTER_PRUNING = Exercise(
    after_pruning,
    lambda: [
        (tiny(), [[3, 1], [3, 5]], parents, [2, 6]) for parents in ([0, 1], [1, 1], [1, 0])
    ],
    lambda rng: (
        tiny(),
        rng.integers(SIZE, size=(4, 5)).tolist(),
        *rng.integers(4, size=(2, 4)).tolist(),
    ),
    generated=5,
    find_the_bug=True,
    same=same_rows,
)


def texts_that_fit(layers: int, heads: int, size: int, tokens: int, memory: int) -> int:
    one_text = layers * 2 * heads * size * tokens * 4
    return memory // one_text


TEXTS_THAT_FIT = Exercise(
    texts_that_fit,
    [(1, 1, 1, 1, 80), (2, 3, 5, 10, 4800), (2, 3, 5, 10, 4799), (12, 12, 64, 1024, 10**6)],
    lambda rng: (
        *rng.integers(1, 40, 3).tolist(),
        pick(rng, 7, 1024),
        int(rng.integers(10**9)),
    ),
)
