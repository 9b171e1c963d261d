"""A learner's own filters and strategies, with the slips that are easy to make in them."""

from functools import partial

import numpy as np
import pytest
import torch

import decoding_lib as dl
from decoding_lib.filters import ban, xtc
from decoding_lib.models import TableModel
from decoding_lib.strategies import beam_search, contrastive_search, greedy, sample
from decoding_lib.strategies.best_of_n import best_of_n
from decoding_lib.strategies.speculative import lookup_draft, speculative
from tests.helpers import ids_of

TOY = TableModel({"": {"a": 0.5, "b": 0.3, "c": 0.2}}, {"a": [1, 0], "b": [0, 1], "c": [1, 1]})
STRATEGIES = [greedy, sample, contrastive_search, partial(speculative, propose=lookup_draft)]


def test_a_bound_value_is_not_replaced_by_the_history():
    def avoid(logits, tokens):
        return ban(logits, tokens)

    assert dl.next_tokens(TOY, "c", [partial(avoid, tokens=[0])]) == {"b": 0.6, "c": 0.4}
    assert len(dl.next_tokens(TOY, "c", [partial(avoid, tokens=[])])) == 3
    assert "c" not in dl.next_tokens(TOY, "c", [avoid])


def test_run_many_seeds_a_wrapper_and_keeps_bound_values():
    def wrapper(model, prompt, **settings):
        return sample(model, prompt, **settings)

    def many(strategy, **settings):
        return ids_of(dl.run_many(strategy, TOY, ["a"] * 4, **settings))

    assert many(wrapper, seed=5) == many(sample, seed=5) != many(sample) == many(wrapper)
    assert (
        many(partial(sample, seed=5)) == many(partial(wrapper, seed=5)) == many(sample, seed=5)
    )
    assert many(partial(sample, seed=5), seed=0) == many(sample)
    assert many(partial(greedy, max_new_tokens=3)) == [[0] * 3] * 4
    assert (
        many(lambda model, prompt, **settings: greedy(model, prompt, **settings))[0] == [0] * 20
    )


def test_each_strategy_and_filter_gets_its_own_copy():
    def grows_the_prompt(model, prompt, max_new_tokens):
        for _ in range(max_new_tokens):
            prompt.append(1)
            yield 1

    def vandal(logits, tokens, new):
        tokens.clear(), new.append(2)
        return logits

    def witness(logits, tokens, new):
        assert tokens == [2, *new] and 2 not in new
        return logits

    for result in [
        dl.run(grows_the_prompt, TOY, "c"),
        *dl.run_many(grows_the_prompt, TOY, ["c"] * 2),
    ]:
        assert (result.prompt, result.token_ids) == ([2], [1] * 20)
        assert result.steps[-1].prob == pytest.approx(0.3)
    assert dl.run(greedy, TOY, "c", filters=[vandal, witness]).token_ids == [0] * 20


def test_an_iterator_of_filters_applies_at_every_step_of_every_sample():
    def once():
        return iter([partial(ban, ids=[0])])

    texts = [b.tokens for b in dl.last(beam_search(TOY, [1], filters=once())).finished]
    for strategy in STRATEGIES:
        texts.append([step.token for step in strategy(TOY, [1], filters=once())])
        texts += ids_of(dl.run_many(strategy, TOY, ["b"] * 3, filters=once()))
    assert all(len(text) == 20 and 0 not in text for text in texts)
    assert "a" not in "".join(
        s.text for s in dl.last(best_of_n(TOY, [1], filters=once())).samples
    )


class Cooling:
    def __init__(self, resets):
        self.t, self.resets = 2.0, resets

    def __call__(self, logits, new):
        self.t = 2.0 if self.resets and not new else self.t * 0.9
        return logits / self.t


def counting():
    calls = []
    return lambda logits: calls.append(1) or (ban(logits, [0]) if len(calls) > 5 else logits)


@pytest.mark.parametrize(
    "make",
    [
        partial(Cooling, True),
        partial(Cooling, False),
        counting,
        lambda: lambda row: row + torch.rand(len(row)),
    ],
)
def test_samples_never_share_a_filters_state(make):
    assert len(dl.run(sample, TOY, "a", filters=[make()]).steps) == 20
    with pytest.raises(ValueError, match="keeps state.*`new` or `rng`"):
        dl.run_many(sample, TOY, ["a"] * 3, filters=[make()])
    with pytest.raises(ValueError, match="keeps state"):
        dl.last(best_of_n(TOY, [0], filters=[make()]))


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_filter_that_draws_has_its_own_stream_in_each_sample(strategy):
    coin = [partial(xtc, threshold=0.1, chance=0.5)]
    together = ids_of(dl.run_many(strategy, TOY, ["a"] * 4, seed=3, filters=coin))
    alone = [dl.run(strategy, TOY, "a", seed=(3, i), filters=coin) for i in range(4)]
    assert together == ids_of(alone) and len({str(ids) for ids in together}) == 4
    assert dl.run(strategy, TOY, "a", seed=3, filters=coin).token_ids == together[0]


def test_a_filters_coin_leaves_the_samplers_draws_alone():
    never = [partial(xtc, threshold=0.1, chance=0)]
    assert dl.run(sample, TOY, "a", filters=never).text == dl.run(sample, TOY, "a").text


def test_a_generator_that_ignores_the_limit_is_stopped():
    def endless(model, prompt, max_new_tokens):
        while True:
            yield np.int64(1)

    assert dl.run(endless, TOY, "a", max_new_tokens=3).token_ids == [1] * 3
    assert len(dl.run(endless, TOY, "a").steps) == 20
    short = TableModel(TOY.table)
    short.context_length = 9
    assert len(dl.run(lambda model, prompt: endless(model, prompt, 0), short, "a").steps) == 8


@pytest.mark.parametrize(
    "runner", [dl.run, lambda strategy, *_: dl.run_many(strategy, TOY, ["a"])]
)
@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        (lambda model, prompt, max_new_tokens: (yield), "one token a step, not NoneType"),
        (lambda model, prompt, max_new_tokens: None, "must yield"),
        (lambda model, prompt, max_new_tokens: [99], "ids go from 0 to 3"),
        (lambda model, prompt, max_new_tokens: [torch.tensor(0.7)], "one token a step|integer"),
        (best_of_n, "dl.last"),
    ],
)
def test_the_wrong_kind_of_strategy_is_named(runner, strategy, message):
    with pytest.raises((TypeError, ValueError), match=message):
        runner(strategy, TOY, "a")


def test_run_points_a_beam_search_to_its_own_runner():
    with pytest.raises(TypeError, match="run_beams"):
        dl.run(beam_search, TOY, "a")


def test_compare_takes_any_label_and_lists_of_results():
    results = dl.generate(TOY, "a", max_new_tokens=1, num_beams=2, num_return_sequences=2)
    assert (
        repr(dl.compare({0.5: results[0], "beams": results})) == "[0.5] a\n[beams] a\n[beams] b"
    )
    for wrong in [results, {"text": "a b"}]:
        with pytest.raises(TypeError, match="result"):
            dl.compare(wrong)


def test_a_toy_can_forget_too():
    TOY.forget()
    assert dl.run(greedy, TOY, "a", max_new_tokens=1).text == " a"


@pytest.mark.parametrize("token", [99, -2])
def test_replay_checks_every_id(token):
    with pytest.raises(ValueError, match="ids go from"):
        dl.replay(TOY, "a", [token])


def test_allow_only():
    only = partial(dl.constraints.allow_only, ids=[1, 2])
    assert dl.next_tokens(TOY, "a", [only]) == {"b": 0.6, "c": 0.4}
