"""Whatever a model remembers, its answers equal a plain forward pass."""

import sys
from itertools import count, product

import psutil
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import decoding_lib as dl
from decoding_lib.models import attention, prefix_tree, pretrained, products, recent_rows
from decoding_lib.models.plain import PlainForward
from decoding_lib.strategies import beam_search, contrastive_search, greedy, sample
from tests.helpers import (
    KINDS,
    VOCABULARY,
    ids_of,
    plain_logits,
    tiny_model,
    tiny_network,
    tiny_tokenizer,
)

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


def count_rows(model, read):
    compute = model.engine._compute
    model.engine._compute = lambda nodes, paths: (
        read.append(len(nodes)) or compute(nodes, paths)
    )


def test_each_prefix_is_computed_once():
    model, read = tiny_model("gpt2", ends=(11,)), []
    count_rows(model, read)
    settings = {"do_sample": True, "seed": 0, "num_return_sequences": 8, "max_new_tokens": 6}
    results = dl.generate(model, [2] * 30, **settings)
    assert sum(read) == 30 + len(
        {tuple(ids[:i]) for ids in ids_of(results) for i in range(1, len(ids))}
    )
    assert len(read) == 6
    dl.generate(model, [2] * 30, **settings)
    assert len(read) == 6


@pytest.mark.parametrize("kind", ["gpt2", "t5"])
def test_searches_over_many_prompts_share_their_passes_and_keep_their_tokens(kind):
    model, read = tiny_model(kind, ends=(11,)), []
    prompts = [[2, 3], [4], [5, 6, 7], [8, 2], [3, 3, 3]]
    beams = [dl.run_beams(beam_search, model, each, max_new_tokens=8)[0] for each in prompts]
    chosen = [dl.run(contrastive_search, model, each, max_new_tokens=8) for each in prompts]
    count_rows(model, read)
    for strategy, alone in [(beam_search, beams), (contrastive_search, chosen)]:
        model.forget(), read.clear()
        together = dl.run_many(strategy, model, prompts, 8)
        assert ids_of(together) == ids_of(alone) and len(read) <= 8 + len(prompts)
        assert [each.score for each in together] == pytest.approx(
            [each.score for each in alone]
        )


def test_forgetting_frees_the_pool():
    model = tiny_model("gpt2")
    before = model.logits([[2, 3]])
    model.forget(free=True)
    assert model.engine.pool.nbytes == 0 and model.logits([[2, 3]]).equal(before)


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
    count_rows(model, read)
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


@pytest.mark.parametrize("rows", [1, 5, 300])
@pytest.mark.parametrize("stored", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("width", [70, 576])
def test_a_product_equals_its_layers_and_no_weight_is_rounded(rows, stored, width):
    layers = [
        torch.nn.Linear(width, n).to(stored).float().requires_grad_(False) for n in (2050, 5)
    ]
    x = torch.randn(rows, width)
    expected = torch.cat([layer(x) for layer in layers], -1)
    torch.testing.assert_close(products.product(*layers)(x), expected)
    weight = layers[0].weight * 2**-20  # far below what float16 holds, until it is scaled
    if halved := products.in_16_bits(weight, None):
        assert halved(torch.eye(width)).T.equal(weight)
    found = products.operators("quantized", "linear_prepack_fp16")
    assert bool(halved) == bool(found and stored is torch.bfloat16)
    weight[0, 0] = 1e9  # now no one scale fits them all
    assert not products.in_16_bits(weight, None)


@pytest.mark.parametrize("kind", [*TREE_KINDS, "t5", "gated t5"])
@pytest.mark.parametrize("stored", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("path", ["usual", "no operators", "picking"])
def test_every_fast_path_equals_the_networks_own_pass(kind, stored, path, monkeypatch):
    if path == "no operators":
        monkeypatch.setattr(products, "operators", lambda *_: [])
    if path == "picking":
        monkeypatch.setattr(attention, "SPARSE", -1000)
    network = tiny_network(kind)
    with torch.random.fork_rng(devices=[]):
        for (
            weight
        ) in network.parameters():  # norms start at 1 and biases at 0, which hides slips
            weight.copy_((weight + 0.1 * torch.randn_like(weight)).to(stored))
    model = dl.load_model(network, tokenizer=tiny_tokenizer())
    assert isinstance(model.engine, prefix_tree.PrefixTree)
    plain = PlainForward(network, model.encoder)
    for length in [0, 1, 2, 25]:
        texts = [model.as_prompt([2] * i) + [i, 5] * length for i in range(1, 6)]
        torch.testing.assert_close(
            model.logits(texts), plain.logits(texts), atol=2e-4, rtol=1e-4
        )


@pytest.mark.parametrize(
    ("kind", "flags"),
    [
        ("llama", {"is_causal": False}),
        ("llama", {"hidden_act": "relu"}),
        ("gpt2", {"scale_attn_by_inverse_layer_idx": True}),
        ("gpt2", {"activation_function": "relu"}),
    ],
)
def test_a_flag_that_our_pass_does_not_know_gets_the_networks_own(kind, flags):
    model = tiny_model(kind, **flags)
    assert isinstance(model.engine, PlainForward)
    assert_plain(model, tiny_network(kind, **flags), [[2, 3, 4], [2, 3], [2, 5]])


@pytest.mark.parametrize("kind", ["gpt2", "qwen3", "t5", "bart", "alibi bloom"])
def test_a_callers_network_is_left_as_it_was(kind, tmp_path):
    network = tiny_network(kind).train().requires_grad_(True)
    before = repr(network), network.config.to_dict()
    model = dl.load_model(network, tokenizer=tiny_tokenizer())
    for options in [{}, {"num_beams": 3}, {"penalty_alpha": 0.6, "top_k": 3}]:
        expected = dl.generate(tiny_model(kind), "c d", **options)
        assert ids_of(dl.generate(model, "c d", **options)) == ids_of(expected)
    assert (repr(network), network.config.to_dict()) == before
    assert all(part.training for part in network.modules())
    assert all(weight.requires_grad for weight in network.parameters())
    network.save_pretrained(tmp_path)
    again = type(network).from_pretrained(tmp_path).state_dict()
    assert all(again[name].equal(w) for name, w in tiny_network(kind).state_dict().items())
    with pytest.raises(TypeError, match="tokenizer=tokenizer"):
        dl.load_model(network)


def test_generate_reads_ahead_where_the_text_repeats(gpt2):
    gpt2.forget()
    plain, read = dl.run(greedy, gpt2, "My favorite color is", max_new_tokens=48), []
    gpt2.forget()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gpt2.engine, "_compute", gpt2.engine._compute)
        count_rows(gpt2, read)
        assert ids_of(dl.generate(gpt2, plain.prompt, max_new_tokens=48)) == [plain.token_ids]
    assert len(read) < 32


def test_many_samples_leave_memory_flat(gpt2):
    def memory_after(count):
        peak, watch = [0], psutil.Process()

        def note(logits):
            peak[0] = max(peak[0], watch.memory_info().rss)
            return logits

        dl.run_many(sample, gpt2, ["Hi"] * count, 1, filters=[note])
        return peak[0]

    before = memory_after(100)
    assert memory_after(2000) - before < 60e6


def test_a_faint_adapter_or_hook_is_not_skipped():
    class Adapted(torch.nn.Linear):
        def forward(self, x):
            return super().forward(x) + 1e-6

    adapted, hooked = tiny_network("llama"), tiny_network("llama")
    adapted.lm_head.__class__ = Adapted
    hooked.lm_head.register_forward_hook(lambda *call: call[-1] + 1e-6)
    for network in [adapted, hooked]:
        assert isinstance(
            dl.load_model(network, tokenizer=tiny_tokenizer()).engine, PlainForward
        )
