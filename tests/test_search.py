from functools import partial
from itertools import product
from math import exp

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import decoding_lib as dl
from decoding_lib.engine.records import Beam
from decoding_lib.filters import ban
from decoding_lib.models import TableModel
from decoding_lib.strategies import beam_search, contrastive_search, exhaustive_search
from tests.helpers import ids_of, tiny_model, tiny_network

BEAM_GRID = [
    {
        "num_beams": width,
        "length_penalty": penalty,
        "early_stopping": early,
        "num_return_sequences": width,
    }
    for width, penalty, early in product([2, 4], [-1.0, 0.0, 1.0, 2.0], [False, True, "never"])
]
FILTER_GRID = [
    {},
    {"no_repeat_ngram_size": 2},
    {"repetition_penalty": 1.4, "min_new_tokens": 3},
]


@pytest.mark.parametrize("ends", [(1,), (1, 2)])
@pytest.mark.parametrize("kind", ["gpt2", "llama", "qwen2"])
def test_greedy_and_beam_equal_transformers(kind, ends):
    model, network = tiny_model(kind, ends=ends), tiny_network(kind, ends=ends)
    ended_early = 0
    for prompt, search, extra in product([[3], [5, 4, 9, 4]], [{}, *BEAM_GRID], FILTER_GRID):
        settings = search | extra | {"max_new_tokens": 8}
        rows = network.generate(torch.tensor([prompt]), **settings)[:, len(prompt) :].tolist()
        theirs = [
            row[: next((i + 1 for i, t in enumerate(row) if t in ends), None)] for row in rows
        ]
        assert ids_of(dl.generate(model, prompt, **settings)) == theirs, settings
        ended_early += any(len(row) < 8 for row in theirs)
    assert ended_early > 20


@st.composite
def tables(draw):
    weights = st.lists(st.integers(0, 9), min_size=4, max_size=4).filter(any)
    rows = {word: draw(weights) for word in "abc"}
    return TableModel(
        {
            c: dict(zip(["a", "b", "c", "<end>"], [w / sum(row) for w in row]))
            for c, row in rows.items()
        }
    )


@given(tables(), st.integers(1, 4))
def test_a_wide_beam_is_exhaustive_search(toy, length):
    every = {
        tuple(b.tokens): b.logprob for b in exhaustive_search(toy, toy.encode("a"), length)
    }
    results = dl.run_beams(
        beam_search, toy, "a", width=200, max_new_tokens=length, length_penalty=0
    )
    assert sum(map(exp, every.values())) == pytest.approx(1)
    assert len(results) == len(every)
    assert {tuple(r.token_ids): r.score for r in results} == pytest.approx(every, abs=1e-5)
    assert [r.score for r in results] == sorted((r.score for r in results), reverse=True)


@given(tables())
def test_width_one_is_greedy(toy):
    (beam,) = dl.run_beams(beam_search, toy, "a", width=1, length_penalty=0, max_new_tokens=6)
    assert all(step.prob == pytest.approx(step.candidates[0].prob) for step in beam.steps)
    tied = any(step.rank > 1 for step in beam.steps)  # topk may take any of several equals
    assert tied or [beam.token_ids] == ids_of(dl.generate(toy, "a", max_new_tokens=6))


def test_length_counts_new_tokens_only():
    toy = dl.load_toy("thanks")
    short, long = (
        dl.generate(toy, "Thanks " * n, num_beams=3, num_return_sequences=3) for n in (2, 50)
    )
    assert [r.score for r in short] == [r.score for r in long]


def test_length_penalty():
    beams = [Beam([0] * 2, -2), Beam([0] * 6, -3)]
    assert [max(beams, key=lambda b: b.score(penalty)) for penalty in (0, 1)] == beams


def test_the_beam_stays_full_when_end_tokens_lead():
    toy = TableModel(
        {"": {"<end>": 0.4, "<stop>": 0.3, "a": 0.2, "b": 0.1}}, end_words=["<end>", "<stop>"]
    )
    steps = list(
        beam_search(toy, toy.encode("a"), 2, 4, length_penalty=2, early_stopping="never")
    )
    assert [b.tokens for b in steps[0].finished] == [[0], [1]]
    assert [len(step.live) for step in steps] == [2, 2, 2, 0]
    assert ids_of(dl.generate(toy, "a", num_beams=2, length_penalty=0)) == [[0]]


STRATEGIES = [
    {},
    {"num_beams": 3},
    {"do_sample": True, "seed": 0},
    {"penalty_alpha": 0.1, "top_k": 2},
]
VECTORS = {"a": [1, 0], "b": [0, 1], "c": [1, 1]}


@pytest.mark.parametrize("settings", STRATEGIES)
def test_the_ngram_ban_counts_the_prompt(settings):
    toy = TableModel({"": {"b": 0.98, "a": 0.01, "c": 0.01}}, VECTORS)
    assert dl.generate(toy, "a b a", max_new_tokens=1, **settings)[0].text == " b"
    assert (
        dl.generate(toy, "a b a", max_new_tokens=1, no_repeat_ngram_size=2, **settings)[0].text
        != " b"
    )


@pytest.mark.parametrize(
    "settings", [*STRATEGIES, {"do_sample": True, "temperature": 0, "top_p": 0.5, "min_p": 0.1}]
)
def test_banning_every_token_is_an_error(settings):
    toy = TableModel({"": {"a": 0.5, "b": 0.5}}, VECTORS)
    with pytest.raises(ValueError, match="removed every token"):
        dl.generate(toy, "a b", no_repeat_ngram_size=1, **settings)


def test_one_dead_end_does_not_stop_the_other_beams():
    toy = dl.load_toy("nice_woman")
    no_dogs = partial(ban, ids=toy.encode("has runs and"))
    assert (
        dl.run_beams(beam_search, toy, "The", width=2, filters=[no_dogs])[0].text
        == " nice woman"
    )


def test_contrastive_scores_by_hand():
    result = dl.run(
        contrastive_search, dl.load_toy("chase"), "cats chase", k=3, max_new_tokens=1
    )
    assert result.text == " mice"
    assert [score for *_, score in result.steps[0].notes["contest"]] == pytest.approx(
        [-0.44, -0.456, -0.26]
    )


def test_contrastive_at_alpha_zero_is_greedy():
    model = tiny_model("qwen2", ends=(11,))
    assert ids_of(dl.generate(model, "c d", penalty_alpha=0, top_k=4)) == ids_of(
        dl.generate(model, "c d")
    )
