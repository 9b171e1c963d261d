"""JSON schemas: reading one, compiling it to a grammar, and saying what is wrong with it."""

import json
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache
from typing import Any

import jsonschema
import regex
from jsonschema_specifications import REGISTRY
from llguidance import LLMatcher

from decoding_lib.language import tr

DRAFTS = [
    jsonschema.Draft202012Validator,
    jsonschema.Draft7Validator,
    jsonschema.Draft4Validator,
]
LAYOUT: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
NOTES = {"discriminator", "example"}  # from OpenAPI and pydantic. They promise nothing.
BY_NAME = {"properties", "patternProperties", "$defs", "definitions", "dependentSchemas"}
INSIDE = {"items", "prefixItems", "additionalItems", "additionalProperties", "contains", "not"}
INSIDE |= {"allOf", "anyOf", "oneOf", "if", "then", "else", "propertyNames"}
Path = tuple[str | int, ...]


@cache
def keywords() -> set[str]:
    """Those of every draft, as their own schemas list them."""
    return NOTES.union(*(REGISTRY.contents(uri).get("properties", {}) for uri in REGISTRY))


def parts(schema: Any, path: Path = ()) -> Iterator[tuple[Path, dict[str, Any]]]:
    """The schemas inside this one, and then itself."""
    if isinstance(schema, list):
        for i, each in enumerate(schema):
            yield from parts(each, (*path, i))
    elif isinstance(schema, dict):
        for key in sorted(schema.keys() & BY_NAME):
            for name, each in schema[key].items():
                yield from parts(each, (*path, key, name))
        for key in sorted(schema.keys() & INSIDE):
            yield from parts(schema[key], (*path, key))
        yield path, schema


def place(path: Any) -> str:
    return ".".join(map(str, path)) or tr("the top level")


def validator(schema: dict[str, Any] | str) -> Any:
    """For a schema or its JSON. Raises an error for one that would not do what it seems to."""
    try:
        read = json.loads(schema) if isinstance(schema, str) else schema
    except json.JSONDecodeError as error:
        message = tr(
            "The schema is not JSON. In line {line}: {cause}.",
            line=error.lineno,
            cause=error.msg,
        )
        raise ValueError(message) from None
    if not isinstance(read, dict):
        raise ValueError(tr('A schema is an object, such as {"type": "string"}.'))
    drafts = [jsonschema.validators.validator_for(read)] if "$schema" in read else DRAFTS
    faults = [[*draft(draft.META_SCHEMA).iter_errors(read)] for draft in drafts]
    if all(faults):
        fault = min(faults, key=len)[0]
        cause = (fault.context or [fault])[0].message
        raise ValueError(
            tr(
                "This is not a valid JSON schema. At {place}: {cause}.",
                place=place(fault.path),
                cause=cause,
            )
        )
    for path, part in parts(read):
        for name in (n for n in part if n not in keywords() and not n.startswith("x-")):
            advice = tr('Fields go under "properties", each with a schema of its own.')
            if near := get_close_matches(name, keywords(), 1, 0.8):
                advice = tr('Did you mean "{name}"?', name=near[0])
            message = tr(
                '"{name}", at {place}, is not a JSON schema keyword, so it would be ignored.',
                name=name,
                place=place(path),
            )
            raise ValueError(f"{message} {advice}")
    return jsonschema.validators.extend(drafts[faults.index([])], {"pattern": matches})(read)


def matches(_: Any, pattern: str, text: Any, __: Any) -> Iterator[Exception]:
    """Python's own `re` does not know classes such as \\p{L}."""
    if isinstance(text, str) and not regex.search(pattern, text):
        yield jsonschema.ValidationError(pattern)


def grammar_of(schema: dict[str, Any]) -> str:
    def fault_of(part: dict[str, Any]) -> str:
        return LLMatcher.validate_grammar(LLMatcher.grammar_from_json_schema(part))

    if not fault_of(schema):
        return LLMatcher.grammar_from_json_schema(schema, defaults=LAYOUT)
    shared = {key: schema[key] for key in ("$defs", "definitions") if key in schema}
    faults = ((path, fault_of(shared | part)) for path, part in parts(schema))
    path, fault = next(each for each in faults if each[1])
    cause = " ".join(fault.replace("^", "").split())
    if "coerce_one_of" in fault:
        cause = tr('The options of "oneOf" overlap. Make their tag "required", or use "anyOf".')
    raise ValueError(
        tr(
            "This schema cannot be enforced token by token. At {place}: {cause}",
            place=place(path),
            cause=cause,
        )
    )
