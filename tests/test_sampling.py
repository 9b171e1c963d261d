from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.stats import chisquare

import decoding_lib as dl
from decoding_lib.exercises.cases import random_logits
from decoding_lib.strategies import exhaustive_search, gumbel_draw, sample
from decoding_lib.strategies.sampling import draw, quick_draw
from tests.helpers import ids_of, tiny_model

DREAM = [0.32, 0.30, 0.28, 0.09, 0.01]


def fits(counts, probs):
    return chisquare(counts, np.divide(probs, sum(probs)) * sum(counts)).pvalue > 0.001


@pytest.mark.parametrize("draw", [draw, gumbel_draw])
def test_draws_fit_their_distribution(draw):
    rng, logits = np.random.default_rng(0), torch.tensor(DREAM).log()
    counts = np.bincount([draw(logits, rng) for _ in range(20_000)], minlength=5)
    assert fits(counts, DREAM)
    assert not fits([*counts[:4], 0], DREAM)  # the test would notice a missing 1% token


def test_whole_texts_fit_their_distribution():
    toy = dl.load_toy("nice_woman")
    drawn = ids_of(dl.generate(toy, "The", do_sample=True, num_return_sequences=2000, seed=1))
    every = exhaustive_search(toy, toy.encode("The"), 3)
    assert fits([drawn.count(b.tokens) for b in every], [np.exp(b.logprob) for b in every])


@pytest.mark.parametrize("uniform", [[0.0, 0.0], [1 - 2**-53, 0.0], [0.0, 1 - 2**-53]])
def test_extreme_noise_cannot_revive_a_removed_token(uniform):
    rng = SimpleNamespace(random=lambda size: np.array(uniform))
    assert gumbel_draw(torch.tensor([-torch.inf, -1e4]), rng) == 1


@pytest.mark.parametrize("u", [0.0, 1 - 2**-53])
def test_a_dart_at_either_end_hits_a_possible_token(u):
    logits = torch.tensor([-torch.inf, *[0.0] * 41, -torch.inf])
    assert draw(logits, SimpleNamespace(random=lambda: u)) in (1, 41)


def test_one_seed_gives_one_text(gpt2):
    settings = {"do_sample": True, "top_p": 0.95, "seed": 7, "max_new_tokens": 32}
    state = torch.get_rng_state()
    (cold,) = dl.generate(gpt2, "Once upon a", **settings)
    (warm,) = dl.generate(gpt2, "Once upon a", **settings)
    gpt2.forget()
    many = dl.generate(gpt2, "Once upon a", num_return_sequences=5, **settings)
    assert cold.token_ids == warm.token_ids == many[0].token_ids
    assert len({result.text for result in many}) == 5
    assert torch.equal(state, torch.get_rng_state())


def test_batches_change_nothing():
    model = tiny_model("llama")
    model.cache_tokens = 50  # a few runs to a batch
    prompts = [[2 + i % 9] * (1 + i % 4) for i in range(40)]
    alone = [
        dl.run(sample, model, p, max_new_tokens=9, seed=(3, i)) for i, p in enumerate(prompts)
    ]
    assert ids_of(dl.run_many(sample, model, prompts, 9, seed=3)) == ids_of(alone)


def test_a_step_records_the_numbers():
    toy = dl.load_toy("dream")
    (result,) = dl.generate(toy, "I have a dream of being a", do_sample=True, top_k=3, seed=0)
    step = result.steps[0]
    assert [c.prob for c in step.candidates] == pytest.approx(DREAM)
    assert [c.final for c in step.candidates] == pytest.approx(
        [0.32 / 0.9, 0.3 / 0.9, 0.28 / 0.9, 0, 0]
    )
    assert (step.kept_count, step.kept_mass) == (3, pytest.approx(0.9))
    assert (step.rank, step.prob) == (step.token + 1, pytest.approx(DREAM[step.token]))
    assert sum(c.prob for c in step.candidates) == pytest.approx(1, abs=1e-6)
    assert result.finished and result.text == " " + toy.words[step.token]


def test_many_samples_differ_without_a_seed():
    results = dl.run_many(sample, dl.load_toy("nice_woman"), ["The"] * 10)
    assert len({result.text for result in results}) > 2


def test_a_token_that_a_filter_promotes_is_listed(gpt2):
    (banana,) = gpt2.encode(" banana")
    boost = [lambda logits: logits.index_add(0, torch.tensor([banana]), torch.tensor([30.0]))]
    assert dl.next_tokens(gpt2, "I have a", boost, n=1) == {"␣banana": 1.0}


@pytest.mark.parametrize("ids", [[torch.tensor(0)], ["The"], 3])
def test_ids_that_are_not_ints_are_refused(ids):
    for model in [dl.load_toy("nice_woman"), tiny_model("gpt2")]:
        with pytest.raises(TypeError, match="oken ids"):
            model.logits([ids])


def test_the_quick_draw_is_the_gumbel_draw():
    cases, ours, theirs = (np.random.default_rng(seed) for seed in (0, 1, 1))
    for _ in range(3000):
        logits = random_logits(cases)
        assert quick_draw(logits, ours) == gumbel_draw(logits, theirs)
