"""What each setting may be. The limits turn a slip into an error, not a frozen machine."""

import reprlib
from collections.abc import Callable, Set
from math import inf
from numbers import Integral, Real
from typing import Any, NamedTuple

from decoding_lib.language import later, tr

MAX_BEAMS = 256
MAX_CANDIDATES = 256
MAX_SAMPLES = 2_000
MAX_PROMPT_CHARACTERS = 100_000
MAX_FILE_BYTES = 10_000_000
MAX_SEQUENCE_TOKENS = 4_096  # prompt and continuation, if the model's own limit is higher
MAX_TOKENS_PER_CALL = 200_000  # new tokens times beams, candidates or samples
MAX_EXHAUSTIVE_TOKENS = 1_000_000  # over all the sequences that the search visits
MAX_SEED = 2**32 - 1  # above this, two (seed, index) pairs could name the same stream


class Rule(NamedTuple):
    allowed: str  # in words, with places for the bounds
    holds: Callable[[Any], bool]
    bounds: dict[str, float] = {}


def between(low: float, high: float, kind: Any = Real) -> Rule:
    allowed = {
        (Real, True): later("a number of at least {low:,}"),
        (Real, False): later("a number from {low:,} to {high:,}"),
        (Integral, True): later("a whole number of at least {low:,}"),
        (Integral, False): later("a whole number from {low:,} to {high:,}"),
    }

    def holds(value: Any) -> bool:
        return isinstance(value, kind) and not isinstance(value, bool) and low <= value <= high

    return Rule(allowed[kind, high == inf], holds, {"low": low, "high": high})


def one_or_more(allowed: str, holds: Callable[[Any], bool]) -> Rule:
    return Rule(
        allowed,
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
        later("a text that is not empty, or a list of those"),
        lambda s: isinstance(s, str) and s != "",
    ),
    "eos_token_id": one_or_more(
        later("a token id, or a list of those"), between(0, inf, Integral).holds
    ),
    "do_sample": Rule(later("True or False"), lambda value: isinstance(value, bool)),
    "early_stopping": Rule(
        later('True, False or "never"'),
        lambda value: isinstance(value, bool) or value == "never",
    ),
}
RULES = {name: rule for names, rule in _ROWS.items() for name in names.split()}
SHOWN_AS = {
    "candidates": later("k, the number of candidates,"),
    "answers": later("n, the number of samples,"),
}


def require(**settings: Any) -> None:
    """Raise a ValueError that names the first setting outside its range."""
    for name, value in settings.items():
        if not RULES[name].holds(value):
            shown, allowed = (
                tr(SHOWN_AS[name]) if name in SHOWN_AS else name,
                tr(RULES[name].allowed, **RULES[name].bounds),
            )
            raise ValueError(
                tr(
                    "{shown} must be {allowed}, not {value}.",
                    shown=shown,
                    allowed=allowed,
                    value=reprlib.repr(value),
                )
            )
