"""Whatever a model remembers, its answers equal a plain forward pass."""

import sys
from itertools import count, product

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import decoding_lib as dl
from decoding_lib.models import fast_layers, prefix_tree, pretrained, recent_rows
from decoding_lib.models.plain import PlainForward
from tests.helpers import KINDS, VOCABULARY, ids_of, plain_logits, tiny_model, tiny_network

TREE_KINDS = ["gpt2", "llama", "qwen2", "qwen3"]
# Three token ids, so that sequences often share a prefix.
SEQUENCES = st.lists(st.integers(2, 4), min_size=1, max_size=14)
REQUESTS = st.lists(st.lists(SEQUENCES, min_size=1, max_size=6), min_size=1, max_size=6)


def assert_plain(model, network, sequences):
    torch.testing.assert_close(
        model.logits(sequences), plain_logits(network, sequences), atol=1e-4, rtol=1e-4
    )


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=20)
@given(
    requests=REQUESTS, capacity=st.sampled_from([14, 25, 300]), chunk=st.sampled_from([3, 256])
)
def test_any_order_of_requests(kind, requests, capacity, chunk):
    model, network = tiny_model(kind), tiny_network(kind)
    assert isinstance(
        model.engine, prefix_tree.PrefixTree if kind in TREE_KINDS else PlainForward
    )
    model.engine.usual_slots, model.engine.most_slots = 8, capacity
    model.recent.block = model.recent.block[: capacity // 5]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(prefix_tree, "CHUNK", chunk)
        for sequences in requests:
            assert_plain(model, network, sequences)
            hidden = network.base_model(
                torch.tensor(sequences[:1]), use_cache=False
            ).last_hidden_state[0]
            torch.testing.assert_close(
                model.vectors(dl.prefixes(sequences[0])), hidden, atol=1e-4, rtol=1e-4
            )


@pytest.mark.slow
def test_an_interrupt_at_any_line_leaves_the_cache_right():
    network = tiny_network("llama")
    old, request = [[2, 3, 4, 5, 6], [7, 8, 9, 10]], [[7, 8, 9, 2, 2, 2], [7, 3, 3]]
    for line in count():
        model, lines = tiny_model("llama"), count()
        model.engine.usual_slots = 1  # so that the request evicts, and resizes the pool
        model.recent.block = model.recent.block[:3]
        model.logits(old)

        def interrupt(frame, event, arg, line=line, lines=lines):
            if frame.f_code.co_filename not in (
                prefix_tree.__file__,
                pretrained.__file__,
                recent_rows.__file__,
            ):
                return None
            if event == "line" and next(lines) == 2 * line:
                raise KeyboardInterrupt
            return interrupt

        tracer = sys.gettrace()
        sys.settrace(interrupt)
        try:
            model.logits(request)
            break
        except KeyboardInterrupt:
            pass
        finally:
            sys.settrace(tracer)
        assert_plain(model, network, [*old, *request, [7, 8, 9, 10, 2], [2, 3]])
    assert line > 50


def test_each_prefix_is_computed_once():
    model, read = tiny_model("gpt2", ends=(11,)), []
    model.engine.body.register_forward_pre_hook(
        lambda _, a, kw: read.append(kw["input_ids"].numel()), with_kwargs=True
    )
    settings = {"do_sample": True, "seed": 0, "num_return_sequences": 8, "max_new_tokens": 6}
    results = dl.generate(model, [2] * 30, **settings)
    assert sum(read) == 30 + len(
        {tuple(ids[:i]) for ids in ids_of(results) for i in range(1, len(ids))}
    )
    assert len(read) == 6
    dl.generate(model, [2] * 30, **settings)
    assert len(read) == 6


def test_the_caller_cannot_corrupt_the_cache():
    model = tiny_model("gpt2")
    logits, vectors = model.logits([[2]]).clone(), model.vectors([[2]]).clone()
    model.logits([[2]]).zero_()
    model.vectors([[2]]).zero_()
    assert torch.equal(model.logits([[2]]), logits) and torch.equal(
        model.vectors([[2]]), vectors
    )


def test_the_caches_stay_inside_their_budgets(gpt2):
    for start in range(0, 5000, 1000):
        gpt2.logits(dl.prefixes(list(range(start, start + 1000)))[-100:])
    assert len(gpt2.engine.slots) <= gpt2.engine.usual_slots < 5000
    assert gpt2.engine.pool.nbytes + gpt2.engine.hidden.nbytes <= prefix_tree.BUDGET
    assert gpt2.recent.block.nbytes <= recent_rows.BUDGET


def test_the_pool_grows_for_one_large_request_and_shrinks_again():
    model, read = tiny_model("gpt2"), []
    model.engine.usual_slots = 30
    model.engine.body.register_forward_pre_hook(
        lambda _, a, kw: read.append(kw["input_ids"].numel()), with_kwargs=True
    )
    for length in range(1, 20):
        model.logits([[token] * length for token in range(5)])
    assert read == [5] * 19
    for first, second in product(range(VOCABULARY), repeat=2):
        model.logits([[first, second]])
    assert len(model.engine.hidden) == 30


def test_ids_without_a_token_are_never_produced():
    model = tiny_model("qwen2", vocab_size=40)
    results = dl.generate(
        model, "c", do_sample=True, temperature=100, num_return_sequences=30, seed=0
    )
    assert max(max(ids) for ids in ids_of(results)) == VOCABULARY - 1


@pytest.mark.skipif(not fast_layers.can_pack(), reason="this CPU does not use packed weights")
@pytest.mark.parametrize("rows", [1, 5, 300])
def test_packed_weights_equal_linear(rows):
    layer, x = torch.nn.Linear(70, 33).requires_grad_(False), torch.randn(1, rows, 70)
    torch.testing.assert_close(fast_layers.PackedLinear(layer.weight, layer.bias)(x), layer(x))


def test_without_packed_weights(monkeypatch):
    monkeypatch.setattr(fast_layers, "can_pack", lambda: False)
    assert_plain(tiny_model("gpt2"), tiny_network("gpt2"), [[2, 3, 4], [2, 5]])
