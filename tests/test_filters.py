from functools import partial
from math import inf, nan

import numpy as np
import pytest
import torch
import transformers as hf
from hypothesis import given
from hypothesis import strategies as st
from torch import tensor

import decoding_lib as dl
from decoding_lib import filters as f
from decoding_lib.engine.records import best_ids
from tests.helpers import kept

SEEN = [3, 1, 4, 1, 5, 3, 1]
PAIRS = [
    *[(partial(f.temperature, t=t), hf.TemperatureLogitsWarper(t)) for t in (0.1, 0.7, 3.0)],
    *[(partial(f.top_k, k=k), hf.TopKLogitsWarper(k)) for k in (1, 7, 999)],
    *[(partial(f.top_p, p=p), hf.TopPLogitsWarper(p)) for p in (0.0, 0.3, 0.92, 1.0)],
    *[(partial(f.min_p, p=p), hf.MinPLogitsWarper(p)) for p in (0.0, 0.05, 0.5, 1.0)],
    *[
        (
            partial(f.repetition_penalty, tokens=SEEN, penalty=r),
            hf.RepetitionPenaltyLogitsProcessor(r),
        )
        for r in (0.8, 1.3)
    ],
    *[
        (partial(f.no_repeat_ngram, tokens=SEEN, n=n), hf.NoRepeatNGramLogitsProcessor(n))
        for n in (1, 2, 3, 8, 9)
    ],
    *[
        (
            partial(f.min_length, new=SEEN[2:], n=n, end_ids=[0, 2]),
            hf.MinNewTokensLengthLogitsProcessor(2, n, [0, 2]),
        )
        for n in (5, 6)
    ],
]
EVERY_FILTER = [ours for ours, _ in PAIRS] + [
    partial(f.temperature, t=0),
    partial(f.frequency_penalty, new=SEEN, amount=0.5),
    partial(f.presence_penalty, new=SEEN, amount=0.5),
]
ROWS = st.lists(
    st.sampled_from([-inf, -2.0, 0.0, 1.0]) | st.integers(-200, 200).map(lambda i: i / 8),
    min_size=1,
    max_size=300,
).filter(lambda row: max(row) > -inf)


def random_logits(rows=40):
    return 3 * torch.randn(rows, 200, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize(("ours", "theirs"), PAIRS)
def test_equals_transformers_on_random_logits(ours, theirs):
    logits = random_logits()
    torch.testing.assert_close(
        ours(logits), theirs(tensor([SEEN] * len(logits)), logits.clone())
    )


@pytest.mark.parametrize("one_filter", EVERY_FILTER)
def test_is_pure_and_the_same_on_rows_and_batches(one_filter):
    logits = random_logits(4).round()  # with many ties
    before = logits.clone()
    batch = one_filter(logits)
    assert torch.equal(batch, torch.stack([one_filter(row) for row in logits]))
    assert torch.equal(logits, before)


@pytest.mark.parametrize(
    ("probs", "p", "ids"),
    [
        ([0.3, 0.1, 0.1, 0.5], 0.8, [0, 3]),
        ([0.5, 0.35, 0.1, 0.05], 0.9, [0, 1, 2]),
        ([0.2, 0.5, 0.3], 0, [1]),
        ([0.2, 0.8, 1e-12], 1, [0, 1, 2]),
        ([0.25] * 4, 0.5, [0, 1, 2, 3]),  # ties at the cut all stay
    ],
)
def test_top_p_boundary(probs, p, ids):
    assert kept(f.top_p(tensor(probs).log(), p)) == ids


@pytest.mark.parametrize(("k", "ids"), [(1, [0, 1]), (0, [0, 1, 2]), (99, [0, 1, 2])])
def test_top_k_ties_and_ends(k, ids):
    assert kept(f.top_k(tensor([2.0, 2.0, 1.0]), k)) == ids


@given(ROWS, st.integers(1, 12))
def test_with_ties_top_k_matches_transformers_and_best_ids_a_stable_sort(row, k):
    expected = [i for i in sorted(range(len(row)), key=lambda i: -row[i])[:k] if row[i] > -inf]
    assert kept(f.top_k(tensor(row), k)) == kept(hf.TopKLogitsWarper(k)(None, tensor([row]))[0])
    assert best_ids(tensor(row), k) == expected


@given(ROWS, st.floats(0, 0.999))
def test_the_nucleus_is_the_smallest_set_that_reaches_p(row, p):
    probs = tensor(row).double().softmax(-1)
    nucleus = probs[kept(f.top_p(tensor(row), p))]
    assert nucleus.sum() >= p - 1e-5
    above_the_last = nucleus[nucleus > nucleus.min()]
    assert len(above_the_last) == 0 or above_the_last.sum() < p


@pytest.mark.parametrize(
    ("function", "name", "value"),
    [(f.top_p, "p", v) for v in (-0.1, 1.5, nan, "0.9")]
    + [(f.top_k, "k", v) for v in (-1, 2.5, True)]
    + [(f.temperature, "t", -1), (f.temperature, "t", nan), (f.min_p, "p", 2)],
)
def test_a_bad_setting_is_named(function, name, value):
    with pytest.raises(ValueError, match=rf"{name} must be a .*, not {value!r}"):
        function(tensor([1.0, 2.0]), value)


@pytest.mark.parametrize(
    ("dtype", "t"), [(torch.float32, 0), (torch.float32, 1e-50), (torch.float16, 1e-3)]
)
def test_a_tiny_temperature_is_greedy(dtype, t):
    assert f.temperature(tensor([-100, -101], dtype=dtype), t).softmax(-1).tolist() == [1, 0]


@pytest.mark.parametrize("t", [100, inf])
def test_heat_revives_nothing_and_keeps_the_ranks(t):
    heated = f.temperature(tensor([1.0, -inf, 3.0]), t)
    assert heated.softmax(-1).tolist() == pytest.approx([0.5, 0, 0.5], abs=0.01)
    assert kept(f.top_k(heated, 1)) == [2]


def test_penalties_by_hand():
    logits = tensor([-2.0, 2.0, 1.0])
    assert f.repetition_penalty(logits, [0, 1, 1], 2).tolist() == [-4, 1, 1]
    # logit - count * frequency - (count > 0) * presence, over generated tokens only
    chain = [partial(f.frequency_penalty, amount=0.5), partial(f.presence_penalty, amount=0.25)]
    assert dl.apply_filters(chain, logits, prompt=[2], new=[0, 1, 1]).tolist() == [
        -2.75,
        0.75,
        1,
    ]
    assert dl.apply_filters(chain, logits, prompt=[2], new=[]).tolist() == logits.tolist()


def test_a_filter_that_writes_in_place_spares_the_models_row():
    logits = tensor([1.0, 2.0])
    assert dl.apply_filters([lambda row: row.mul_(2)], logits, [0], []).tolist() == [2, 4]
    assert logits.tolist() == [1, 2]


@pytest.mark.parametrize("one_filter", EVERY_FILTER)
def test_whole_numbers_serve_as_logits(one_filter):
    logits = tensor([2, 2, 1, 0, -1, 5])
    assert torch.equal(one_filter(logits).float(), one_filter(logits.float()))


@pytest.mark.parametrize(
    "broken", [lambda row: None, lambda row: row[:1], lambda row: row * nan]
)
def test_a_broken_filter_is_named(broken):
    with pytest.raises(ValueError, match="filter <lambda> must return"):
        dl.apply_filters([broken], tensor([1.0, 2.0]), [0], [])


def test_xtc_removes_the_head_as_often_as_asked():
    logits, rng = tensor([0.3, 0.05, 0.5, 0.15]).log(), np.random.default_rng(0)
    outcomes = [kept(f.xtc(logits, rng, 0.1, 0.25)) for _ in range(2000)]
    assert outcomes.count([1, 3]) + outcomes.count([0, 1, 2, 3]) == 2000
    assert outcomes.count([1, 3]) == pytest.approx(500, abs=80)
    assert kept(f.xtc(logits, rng, 0.4, 1)) == kept(f.xtc(logits, rng, 0.9, 1)) == [0, 1, 2, 3]
