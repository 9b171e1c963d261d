"""Exercises for lesson 02."""

from decoding_lib.exercises.answers import as_token
from decoding_lib.exercises.cases import (
    pick,
    random_start,
    random_tokens,
    shifted,
)
from decoding_lib.exercises.exercise import Exercise
from decoding_lib.models import Model, TableModel, Tokens, load_toy
from decoding_lib.strategies.loop import greedy_search, write

tree, thanks, cat = (shifted(load_toy(name)) for name in ["nice_woman", "thanks", "cat"])
# Adding prefers "b y" (0.2 + 1.0); multiplying prefers "a w" (0.8 * 0.35).
lopsided = shifted(
    TableModel(
        {"s": {"a": 0.8, "b": 0.2}, "a": {"w": 0.35, "x": 0.33, "z": 0.32}, "b": {"y": 1.0}}
    )
)

GREEDY_SEARCH = Exercise(
    greedy_search,
    [
        (tree, tree.encode("The"), 1),
        (tree, tree.encode("The"), 4),
        (thanks, thanks.encode("Thanks"), 8),
        (tree, tree.encode("The"), 0),
    ],
    lambda rng: (*random_start(rng, 12), pick(rng, 1, 4, 25)),
    builds_on=(write,),
    usable=lambda token, model, *_: as_token(token, model.vocab_size),
)


def best_pair(model: Model, prompt: Tokens) -> Tokens:
    first = model.logits([prompt])[0].softmax(-1)
    pairs = []
    for a in range(model.vocab_size):
        second = model.logits([prompt + [a]])[0].softmax(-1)
        b = int(second.argmax())
        pairs.append((float(first[a] * second[b]), [a, b]))
    return max(pairs)[1]


BEST_PAIR = Exercise(
    best_pair,
    [(tree, tree.encode("The")), (lopsided, lopsided.encode("s"))]
    + [(cat, cat.encode(text)) for text in ["Yesterday", "Yesterday a"]],
    lambda rng: random_start(rng, pick(rng, 3, 8, 20), can_end=False),
    find_the_bug=True,
)


def first_repeat(tokens: Tokens, n: int) -> int | None:
    seen = set()
    for start in range(len(tokens) - n + 1):
        run = tuple(tokens[start : start + n])
        if run in seen:
            return start
        seen.add(run)
    return None


FIRST_REPEAT = Exercise(
    first_repeat,
    [
        ([7, 7], 1),
        ([1, 2, 3], 2),
        ([1, 2, 1, 2], 2),
        ([4, 4, 4, 5], 2),
        ([5, 1, 2, 5, 2, 1, 2, 5, 9], 3),
        ([1, 12, 11, 2], 2),
    ],
    lambda rng: (
        random_tokens(rng, pick(rng, 2, 5, 300), pick(rng, 6, 100), 0),
        pick(rng, 1, 2, 3, 5),
    ),
)
