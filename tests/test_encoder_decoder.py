"""Encoder-decoder models, whose prompt is the source."""

from functools import partial

import pytest
import torch

import decoding_lib as dl
from decoding_lib import views
from decoding_lib.models.loading import load_network
from decoding_lib.models.prefix_tree import PrefixTree
from decoding_lib.strategies import beam_search, contrastive_search, greedy, sample
from decoding_lib.strategies.best_of_n import best_of_n
from decoding_lib.strategies.speculative import lookup_draft, model_draft, speculative
from tests.helpers import (
    SEQ2SEQ,
    T5,
    ids_of,
    their_ids,
    tiny_model,
    tiny_network,
    tiny_tokenizer,
)

SOURCES = [
    [3, 4, 5, 1],
    [7, 0, 1, 0, 7, 7, 9, 1],
    [2],
]  # the decoder's start is 0, and the end 1
SETTINGS = [
    {"max_new_tokens": 12},
    {"max_length": 6},
    {"max_new_tokens": 12, "repetition_penalty": 1.5, "no_repeat_ngram_size": 2},
    {"max_new_tokens": 12, "num_beams": 3, "num_return_sequences": 3, "min_new_tokens": 4},
    {"max_new_tokens": 12, "num_beams": 4, "length_penalty": 2.0, "no_repeat_ngram_size": 2},
]


@pytest.mark.parametrize("kind", SEQ2SEQ)
@pytest.mark.parametrize("seed", [0, 1])
def test_greedy_and_beam_search_give_transformers_tokens(kind, seed):
    model, network = tiny_model(kind, seed=seed), tiny_network(kind, seed=seed)
    assert isinstance(model.engine, PrefixTree) == ("t5" in kind)
    for source in SOURCES:
        for settings in SETTINGS:
            ours = ids_of(dl.generate(model, source, **settings))
            assert ours == their_ids(network, source, **settings), settings


@pytest.mark.parametrize("kind", SEQ2SEQ)
def test_many_sources_at_once_and_each_is_encoded_once(kind):
    model, network, read = tiny_model(kind, ends=(11,)), tiny_network(kind), []
    model.encoder.network.register_forward_hook(lambda *_: read.append(1))
    sources = [[2 + i % 9, 2 + i // 9, 3] for i in range(30)]
    no_end = [partial(dl.filters.ban, ids=[11])]
    results = dl.run_many(sample, model, sources, 25, filters=no_end)
    dl.run_beams(beam_search, model, sources[0])
    assert len(read) == 30
    for source, result in zip(sources, results):
        written = torch.tensor([[0, *result.token_ids]])
        rows = network(torch.tensor([source]), decoder_input_ids=written).logits[0]
        logprob = rows.log_softmax(-1)[range(25), written[0, 1:]].sum()
        assert result.logprob == pytest.approx(float(logprob), abs=2e-3)


@pytest.mark.parametrize("kind", ["t5", "bart"])
@pytest.mark.slow
def test_every_strategy_and_explorer_runs(kind):
    model, cold = tiny_model(kind, ends=(11,)), [partial(dl.filters.temperature, t=0)]
    plain = dl.run(greedy, model, "c d a c d a").token_ids
    for propose in [lookup_draft, partial(model_draft, tiny_model(kind, seed=3))]:
        guessing = partial(speculative, model, propose=propose, filters=cold)
        assert [step.token for step in guessing(model.encode("c d a c d a"))] == plain
    assert dl.run(contrastive_search, model, "c d a c d a", alpha=0).token_ids == plain
    for explorer in [
        views.Explorer(model, "c d", partial(sample, model)),
        views.Explorer(model, "c d", partial(beam_search, model), views.beam_view, 2),
        views.Explorer(
            model, "c d", partial(contrastive_search, model), views.contrastive_view
        ),
        views.Explorer(model, "c d", guessing, views.speculative_view),
        views.Explorer(
            model, "c d", partial(best_of_n, model), views.shortlist_view, views.LAST
        ),
        views.filter_explorer(model, "c d", lambda: [partial(dl.filters.top_k, k=3)]),
        views.playground(model, "c d", {"coherence": dl.metrics.coherence}),
        views.be_the_decoder(model, "c d", dl.strategies.write),
    ]:
        assert explorer.error is None and "→" in explorer.html


def test_a_text_needs_its_source_and_each_part_has_its_own_limit():
    model = tiny_model("bart")
    with pytest.raises(ValueError, match="start with a source"):
        model.logits([[2, 3]])
    assert dl.generate(model, [2] * 64, max_new_tokens=20)
    with pytest.raises(ValueError, match="limit is 1 to 64"):
        dl.generate(model, [2] * 65)


@pytest.mark.slow
def test_t5_translates_as_in_transformers():
    model, network = dl.load_model(T5), load_network(T5, "cpu")
    assert isinstance(model.engine, PrefixTree)
    for english, _ in dl.texts.read_pairs(dl.DATA / "sentence_pairs.csv")[-3:]:
        text = f"translate English to German: {english}"
        for settings in [{"max_new_tokens": 40}, {"max_new_tokens": 40, "num_beams": 4}]:
            theirs = their_ids(network, model.tokenizer.encode(text), **settings)
            (ours,) = dl.generate(model, text, **settings)
            assert [ours.token_ids] == theirs and ours.finished
            assert ours.text.strip() == model.tokenizer.decode(
                theirs[0], skip_special_tokens=True
            )


def test_a_network_of_mixed_precision_takes_its_own_pass(tmp_path):
    tiny_network("t5").save_pretrained(tmp_path), tiny_tokenizer().save_pretrained(tmp_path)
    assert dl.generate(dl.load_model(tmp_path, "cpu", "float16"), "c d")[0].token_ids
