"""Token for token against outputs recorded from transformers 4.55.4."""

import json
from functools import lru_cache

import pytest

import decoding_lib as dl
from decoding_lib.paths import DATA

pytestmark = pytest.mark.slow
CASES = [
    json.loads(line) for line in (DATA / "transformers_outputs.jsonl").read_bytes().splitlines()
]


@pytest.fixture(scope="module")
def load():
    return lru_cache(maxsize=1)(dl.load_model)


@pytest.mark.parametrize(
    "case",
    [pytest.param(c, marks=[pytest.mark.large] * ("large" in c["model"])) for c in CASES],
)
def test_recorded_output(load, case):
    results = dl.generate(load(case["model"]), case["prompt"], **case["settings"])
    assert [{"token_ids": r.token_ids, "text": r.text} for r in results] == case["outputs"]
