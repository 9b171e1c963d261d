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


def json_schema(model: Model, schema: Schema) -> Callable[[Tensor, Tokens], Tensor]:
    """A filter that allows only JSON that fits the schema. Put it first in the list.

    End-of-text is allowed only once the value is whole.
    """
    from decoding_lib import schemas  # only lesson 11 needs its packages

    grammar = schemas.grammar_of(schemas.validator(schema).schema)
    if not hasattr(model, "tokenizer"):
        raise ValueError(tr("A JSON schema needs a model from load_model, not a toy."))
    vocabulary, special = index_vocabulary(model.tokenizer, min(model.end_ids))
    start = schemas.LLMatcher(vocabulary, grammar, log_level=0)
    ends, special = list(model.end_ids), [i for i in special if i < model.vocab_size]

    def fits_schema(logits: Tensor, new: Tokens) -> Tensor:
        matcher = start.deep_copy()  # from the start each time, so that beams can share it
        matcher.consume_tokens(new)
        mask = bytearray(matcher.compute_logit_bias())  # a byte for each token: 0 is "no"
        removed = torch.frombuffer(mask, dtype=torch.uint8)[: logits.shape[-1]] == 0
        removed[special] = True  # they vanish from the text
        removed[ends] = not matcher.is_accepting()
        if matcher.is_error() or removed.all():
            raise ValueError(
                tr(
                    "After {text!r}, this model cannot write what the schema needs. Does that "
                    "hold a special token, or a character that the model does not have?",
                    text=model.decode(new)[-40:],
                )
            )
        return logits.masked_fill(removed.to(logits.device), -torch.inf)

    return fits_schema


@lru_cache(maxsize=2)  # it takes most of a second
def index_vocabulary(tokenizer: Any, end_id: int) -> tuple[Any, list[int]]:
    """The tokens as llguidance needs them, and the ids of the special ones."""
    from llguidance.hf import from_tokenizer

    special = [i for i, token in tokenizer.added_tokens_decoder.items() if token.special]
    return from_tokenizer(tokenizer, n_vocab=len(tokenizer), eos_token=end_id), special


def outcome(result: Result, schema: Schema) -> Outcome:
    """What came of an answer that should have been JSON."""
    from decoding_lib import schemas

    validator = schemas.validator(schema)
    try:
        value = json.loads(result.text)
    except json.JSONDecodeError:
        return "not JSON" if result.finished else "cut short"
    if type(value) in (int, float) and not result.finished:  # only a number shows no end
        return "cut short"
    return "valid" if validator.is_valid(value) else "wrong shape"
