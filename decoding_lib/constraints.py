"""Constraints: filters that remove each token that could not lead to an allowed text."""

import json
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, Literal

import torch
from torch import Tensor

from decoding_lib.engine.filtering import checked
from decoding_lib.engine.results import Result
from decoding_lib.language import tr
from decoding_lib.models import Model, Tokens

Schema = dict[str, Any] | str  # or its JSON
Outcome = Literal["valid", "cut short", "not JSON", "wrong shape"]


@checked
def one_of(logits: Tensor, new: Tokens, choices: list[Tokens], end_id: int) -> Tensor:
    """Allow the tokens that go on spelling one of the choices, then end-of-text."""
    masked = torch.full_like(logits, -torch.inf)
    for choice in choices:
        if choice[: len(new)] == new:  # this choice is still possible
            token = (choice + [end_id])[len(new)]
            masked[token] = logits[token]
    return masked


def allow_only(logits: Tensor, ids: Iterable[int]) -> Tensor:
    """Remove every token but the given ones."""
    allowed = torch.zeros(logits.shape[-1], dtype=torch.bool, device=logits.device)
    allowed[list(ids)] = True
    return logits.masked_fill(~allowed, -torch.inf)


def as_schema(schema: Schema) -> dict[str, Any]:
    try:
        return json.loads(schema) if isinstance(schema, str) else schema
    except json.JSONDecodeError as error:
        raise ValueError(
            tr(
                "The schema is not JSON. In line {line}: {cause}.",
                line=error.lineno,
                cause=error.msg,
            )
        ) from None


def outcome(result: Result, schema: Schema) -> Outcome:
    """What came of an answer that should have been JSON."""
    import jsonschema

    schema = as_schema(schema)
    try:
        value = json.loads(result.text)
        jsonschema.validate(value, schema)
    except json.JSONDecodeError:
        return "not JSON" if result.finished else "cut short"
    except jsonschema.ValidationError:
        return "wrong shape"
    # Any value shows where it ends, except a number.
    return "cut short" if type(value) in (int, float) and not result.finished else "valid"


def json_schema(model: Model, schema: Schema) -> Callable[[Tensor, Tokens], Tensor]:
    """A filter that allows only JSON that fits the schema. Put it first in the list.

    End-of-text is allowed only once the value is whole, so `result.finished` tells a whole
    value from one that the length limit cut short.
    """
    import jsonschema
    from llguidance import LLMatcher

    schema = as_schema(schema)
    try:
        jsonschema.Draft202012Validator.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise ValueError(f"This is not a valid JSON schema: {error.message}.") from None
    layout: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
    grammar = LLMatcher.grammar_from_json_schema(schema, defaults=layout)
    start = LLMatcher(grammar_tokenizer(model), grammar, log_level=0)
    if start.is_error():
        reason = start.get_error().splitlines()[0]
        raise ValueError(f"This schema cannot be enforced token by token: {reason}")

    def fits_schema(logits: Tensor, new: Tokens) -> Tensor:
        matcher = start.deep_copy()  # from the start each time, so that beams can share it
        matcher.consume_tokens(new)
        mask = bytearray(matcher.compute_logit_bias())  # a byte for each token: 0 is "no"
        if matcher.is_error():
            raise ValueError(f"The grammar cannot go on: {matcher.get_error().splitlines()[0]}")
        removed = torch.frombuffer(mask, dtype=torch.uint8)[: logits.shape[-1]] == 0
        return logits.masked_fill(removed.to(logits.device), -torch.inf)

    return fits_schema


def grammar_tokenizer(model: Model) -> Any:
    if not hasattr(model, "tokenizer"):
        raise ValueError("A JSON schema needs a model from load_model, not a toy.")
    return _index_vocabulary(model.tokenizer, model.vocab_size, min(model.end_ids))


@lru_cache(maxsize=2)  # it takes most of a second
def _index_vocabulary(tokenizer: Any, vocab_size: int, end_id: int) -> Any:
    from llguidance.hf import from_tokenizer

    return from_tokenizer(tokenizer, n_vocab=vocab_size, eos_token=end_id)
