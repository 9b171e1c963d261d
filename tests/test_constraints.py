import json
from functools import partial

import jsonschema
import pytest

import decoding_lib as dl
from decoding_lib.constraints import json_schema, one_of, outcome
from decoding_lib.strategies import beam_search, greedy, sample
from tests.helpers import tiny_network


def record(**properties):
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def tagged(name):
    return {"type": "object", "properties": {"kind": {"const": name, "default": name}}}


SHORT = {"type": "string", "maxLength": 8}
SCHEMAS = [
    record(
        name=SHORT,
        home=record(city=SHORT, floor={"type": "integer", "minimum": -2, "maximum": 40}),
    ),
    record(colour={"enum": ["red", "dark red", 3, None]}, ok={"type": "boolean"}),
    record(
        城市={"enum": ["北京", "上海"]}, 名字={"type": "string", "pattern": "^[一-龥]{1,3}$"}
    ),
    {
        "type": "array",
        "items": record(x={"type": "number", "minimum": 0, "maximum": 1}),
        "minItems": 1,
        "maxItems": 2,
    },
    record(story={"type": "string"}),  # unbounded, so that some are cut short
]


def test_200_samples_are_valid_or_reported_as_cut_short(smol):
    finished = cut_short = 0
    for schema in SCHEMAS:
        results = dl.run_many(
            sample, smol, ["As JSON: "] * 40, 40, seed=0, filters=[json_schema(smol, schema)]
        )
        assert any(result.finished for result in results)
        for result in results:
            if result.finished:
                jsonschema.validate(json.loads(result.text), schema)
                finished += 1
            else:
                assert len(result.token_ids) == 40
                cut_short += 1
    assert finished > 120 and cut_short > 0 and finished + cut_short == 200


def test_beams_can_share_a_schema(smol):
    results = dl.run_beams(
        beam_search,
        smol,
        "JSON: ",
        width=3,
        max_new_tokens=40,
        filters=[json_schema(smol, SCHEMAS[1])],
    )
    assert len(results) == 3
    for result in results:
        jsonschema.validate(json.loads(result.text), SCHEMAS[1])


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ({"type": "array", "uniqueItems": True}, "cannot be enforced.*uniqueItems"),
        ({"not": {"type": "string"}}, "cannot be enforced.*not"),
        ({"type": "integer", "minimum": 5, "maximum": 1}, "cannot be enforced"),
        ({"type": "text"}, "not a valid JSON schema"),
        (
            record(pet=record(age={"type": "int"})),
            "properties.pet.properties.age.type.*integer",
        ),
        (record(pin={"type": "string", "pattern": "^(?=a)"}), "properties.pin.*look-ahead"),
        (record(pet={"enums": [1]}), '"enums", at properties.pet.*"enum"'),
        ({"items": {"maxlength": 1}}, '"maxlength", at items.*"maxLength"'),
        ({"customer": "string"}, '"customer".*under "properties"'),
        ({"oneOf": [tagged("cat"), tagged("dog")]}, 'tag "required", or use "anyOf"'),
        ("[1]", "A schema is an object"),
    ],
)
def test_an_unsupported_schema_is_refused(smol, schema, message):
    with pytest.raises(ValueError, match=message):
        json_schema(smol, schema)


def test_one_choice_may_be_the_start_of_another(smol):
    choices = [smol.encode(text) for text in [" New", " New York", " 北京"]]
    mask = partial(one_of, choices=choices, end_id=min(smol.end_ids))
    flat = partial(dl.filters.temperature, t=100)
    results = dl.run_many(sample, smol, ["In"] * 30, seed=0, filters=[mask, flat])
    assert {r.text.strip() for r in results} == {"New", "New York", "北京"}


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "string", "pattern": "^\\p{L}+$", "maxLength": 5},
        {"type": "array", "items": [SHORT, {"type": "boolean"}], "additionalItems": False},
        {"type": "integer", "minimum": 3, "exclusiveMinimum": True, "maximum": 4},
        {"oneOf": [record(kind={"const": "cat"}), record(kind={"const": "dog"})]},
        {"anyOf": [tagged(name) | {"additionalProperties": False} for name in ["cat", "dog"]]},
        record(enum={"type": "boolean", "title": "A", "x-order": 1}, type={"const": {"a": 1}}),
    ],
)
def test_other_drafts_and_patterns_work(smol, schema):
    filters = [json_schema(smol, schema)]
    results = dl.run_many(sample, smol, ["JSON: "] * 3, 30, filters=filters)
    assert {outcome(result, schema) for result in results} == {"valid"}


def test_any_end_id_may_end_a_text(smol):
    full_stop = smol.encode(".")[0]
    model, choices = smol.ending_at([0, full_stop]), [smol.encode("7" * n) for n in range(1, 9)]
    for mask in [
        json_schema(model, {"type": "integer"}),
        partial(one_of, choices=choices, end_id=model.end_ids),
    ]:
        result = dl.run(greedy, model, "Three and four make ", filters=[mask])
        assert result.text in ("7.", "16.") and result.finished


def test_a_tokenizer_that_is_longer_than_the_network(smol):
    model = dl.load_model(
        tiny_network("llama", [0], vocab_size=49_000), tokenizer=smol.tokenizer
    )
    mask = json_schema(model, {"type": "boolean"})
    assert dl.run(greedy, model, "a", filters=[mask]).text in ("true", "false")


def test_a_special_token_in_a_value_is_never_a_finished_wrong_answer(smol):
    mask = json_schema(smol, {"enum": ["<|im_end|>"]})
    with pytest.raises(ValueError, match="special token"):
        dl.run(greedy, smol, "JSON: ", filters=[mask])
