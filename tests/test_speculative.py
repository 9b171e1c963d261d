from collections import defaultdict
from functools import partial

import pytest
import torch

import decoding_lib as dl
from decoding_lib.filters import min_p, repetition_penalty, temperature, top_k, top_p
from decoding_lib.models import TableModel
from decoding_lib.strategies import greedy, sample
from decoding_lib.strategies.speculative import (
    accept_or_correct,
    lookup_draft,
    model_draft,
    speculative,
)
from tests.helpers import tiny_model

COLD = [partial(temperature, t=0)]


def toy(after_a, after_b):
    return TableModel(
        {
            word: dict(zip(["a", "b", "<end>"], row))
            for word, row in [("a", after_a), ("b", after_b)]
        }
    )


TARGET, DRAFTER = toy([0.5, 0.3, 0.2], [0.6, 0.15, 0.25]), toy([0.1, 0.5, 0.4], [0.0, 0.7, 0.3])


class Script:
    """Stands in for every draw and coin: it follows `ways`, and notes the ways not taken."""

    def __init__(self, ways, waiting):
        self.ways, self.waiting, self.taken, self.chance = ways, waiting, [], 1.0

    def draw(self, logits, rng=None):
        probs = logits.double().softmax(-1)
        way, *others = probs.nonzero()[:, 0].tolist()
        if len(self.taken) < len(self.ways):
            way = self.ways[len(self.taken)]
        else:
            self.waiting.extend([*self.taken, other] for other in others)
        self.taken.append(way)
        self.chance *= float(probs[way])
        return way

    def random(self):
        return self

    def __lt__(self, ratio):
        return self.draw(torch.tensor([1 - min(ratio, 1), min(ratio, 1)]).log())


def exact_distribution(monkeypatch, filters, **drafting):
    """Run the real strategy once for each way that its draws could come out."""
    texts, waiting = defaultdict(float), [[]]
    while waiting:
        script = Script(waiting.pop(), waiting)
        monkeypatch.setattr("decoding_lib.strategies.speculative.gumbel_draw", script.draw)
        strategy = partial(sample, draw=script.draw)
        if drafting:
            strategy = partial(
                speculative,
                judge=lambda p, q, guess, rng, coin=script: accept_or_correct(
                    p, q, guess, coin
                ),
                **drafting,
            )
        result = dl.run(strategy, TARGET, "a b a", max_new_tokens=4, filters=filters)
        texts[tuple(result.token_ids)] += script.chance
    return texts


@pytest.mark.parametrize("propose", [lookup_draft, partial(model_draft, DRAFTER)])
@pytest.mark.parametrize(
    "filters",
    [
        [],
        [partial(temperature, t=0.7), partial(top_p, p=0.8)],
        [partial(repetition_penalty, penalty=1.5), partial(top_k, k=2), partial(min_p, p=0.2)],
    ],
)
def test_the_targets_distribution_is_kept_exactly(monkeypatch, propose, filters):
    expected = exact_distribution(monkeypatch, filters)
    actual = exact_distribution(monkeypatch, filters, propose=propose, draft_length=2)
    assert len(expected) > 3 and sum(expected.values()) == pytest.approx(1)
    assert actual == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("draft_length", [0, 1, 5])
@pytest.mark.parametrize("kind", ["gpt2", "llama", "sliding mistral"])
def test_cold_speculation_is_greedy(kind, draft_length):
    model = tiny_model(kind)
    for propose in [lookup_draft, partial(model_draft, tiny_model("qwen2", seed=1))]:
        for prompt in ["c", "d e d e d", "k j"]:
            fast = dl.run(
                speculative,
                model,
                prompt,
                propose=propose,
                draft_length=draft_length,
                filters=COLD,
            )
            assert fast.token_ids == dl.run(greedy, model, prompt).token_ids


def test_end_of_text_inside_a_draft_ends_the_text():
    model = dl.load_toy("nice_woman")
    result = dl.run(
        speculative,
        model,
        "The nice woman <end> The dog The",
        propose=lookup_draft,
        filters=COLD,
    )
    assert result.text == " nice woman" and len(result.steps) == 3
    assert result.steps[-1].notes["outcome"] == "accepted"
    assert len(result.steps[-1].notes["guesses"]) > 2


def test_a_draft_model_needs_the_same_tokens():
    with pytest.raises(ValueError, match="same tokenizer"):
        dl.run(speculative, TARGET, "a", propose=partial(model_draft, dl.load_toy("dream")))
