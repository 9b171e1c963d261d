"""What each setting may be. The limits turn a slip into an error, not a frozen machine."""

import reprlib
from collections.abc import Callable, Set
from math import inf
from numbers import Integral, Real
from typing import Any, NamedTuple

MAX_BEAMS = 256
MAX_CANDIDATES = 256
MAX_SAMPLES = 2_000
MAX_PROMPT_CHARACTERS = 100_000
MAX_SEQUENCE_TOKENS = 4_096  # prompt and continuation, if the model's own limit is higher
MAX_TOKENS_PER_CALL = 200_000  # new tokens times beams, candidates or samples
MAX_EXHAUSTIVE_TOKENS = 1_000_000  # over all the sequences that the search visits
MAX_SEED = 2**32 - 1  # above this, two (seed, index) pairs could name the same stream


class Rule(NamedTuple):
    allowed: str
    holds: Callable[[Any], bool]


def between(low: float, high: float, kind: Any = Real) -> Rule:
    noun = "a whole number" if kind is Integral else "a number"
    span = f"of at least {low:,}" if high == inf else f"from {low:,} to {high:,}"
    return Rule(
        f"{noun} {span}",
        lambda value: (
            isinstance(value, kind) and not isinstance(value, bool) and low <= value <= high
        ),
    )


def one_or_more(allowed: str, holds: Callable[[Any], bool]) -> Rule:
    return Rule(
        f"{allowed}, or a list of those",
        lambda value: all(
            map(holds, value if isinstance(value, list | tuple | Set) else [value])
        ),
    )


# A row lists the lessons' name for a setting, then transformers' name if it differs.
_ROWS = {
    "t temperature": between(0, inf),
    "k top_k n no_repeat_ngram_size min_new_tokens": between(0, inf, Integral),
    "p top_p min_p alpha penalty_alpha threshold chance": between(0, 1),
    "penalty repetition_penalty": between(0.01, 100),
    "amount": between(-2, 2),
    "width num_beams": between(1, MAX_BEAMS, Integral),
    "candidates answers": between(1, MAX_CANDIDATES, Integral),
    "draft_length": between(0, MAX_CANDIDATES, Integral),
    "samples num_return_sequences": between(1, MAX_SAMPLES, Integral),
    "max_new_tokens max_length": between(1, MAX_SEQUENCE_TOKENS, Integral),
    "length_penalty": between(-10, 10),
    "seed": between(0, MAX_SEED, Integral),
    "stop_strings": one_or_more(
        "a text that is not empty", lambda s: isinstance(s, str) and s != ""
    ),
    "eos_token_id": one_or_more("a token id", between(0, inf, Integral).holds),
    "do_sample": Rule("True or False", lambda value: isinstance(value, bool)),
    "early_stopping": Rule(
        'True, False or "never"', lambda value: isinstance(value, bool) or value == "never"
    ),
}
RULES = {name: rule for names, rule in _ROWS.items() for name in names.split()}
SHOWN_AS = {
    "candidates": "k, the number of candidates,",
    "answers": "n, the number of samples,",
}


def require(**settings: Any) -> None:
    """Raise a ValueError that names the first setting outside its range."""
    for name, value in settings.items():
        if not RULES[name].holds(value):
            shown, allowed = SHOWN_AS.get(name, name), RULES[name].allowed
            raise ValueError(f"{shown} must be {allowed}, not {reprlib.repr(value)}.")
