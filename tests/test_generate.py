import pickle
import subprocess
import sys

import pytest

import decoding_lib as dl
from decoding_lib.generation import NEUTRAL
from tests.helpers import GPT2, ROOT, ids_of, tiny_model


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"topk": 5}, "Unknown setting 'topk'.*top_k"),
        ({"temperature": 0.7}, "temperature=0.7.*needs do_sample"),
        ({"top_k": 5}, "top_k=5.*do_sample or penalty_alpha"),
        ({"num_beams": 2, "top_p": 0.5}, "top_p=0.5.*do_sample"),
        ({"length_penalty": 2}, "length_penalty=2.*num_beams"),
        ({"num_return_sequences": 2}, "num_return_sequences=2"),
        ({"do_sample": True, "num_beams": 2}, "do_sample=True and num_beams=2"),
        ({"penalty_alpha": 0.6}, "penalty_alpha=0.6 needs top_k"),
        (
            {"penalty_alpha": 0.6, "top_k": 4, "do_sample": True},
            "do_sample=True and penalty_alpha",
        ),
        ({"penalty_alpha": 0.6, "top_k": 4, "num_beams": 2}, "num_beams=2 and penalty_alpha"),
        ({"penalty_alpha": 0.6, "top_k": 9999}, "top_k.*256, not 9999"),
        ({"num_beams": 2, "num_return_sequences": 3}, "num_return_sequences=3.*num_beams=2"),
        ({"max_length": 9, "max_new_tokens": 3}, "max_length=9 or max_new_tokens=3"),
        ({"max_length": 2}, "max_length=2.*above 2"),
        ({"min_new_tokens": 30}, "min_new_tokens=30.*20"),
        ({"do_sample": True, "top_p": 1.5}, "top_p must be a number from 0 to 1, not 1.5"),
        ({"do_sample": "no"}, "do_sample must be True or False"),
        ({"do_sample": True, "seed": -1}, "seed must be"),
        ({"num_beams": 2, "early_stopping": "always"}, "early_stopping must be"),
        ({"do_sample": True, "num_return_sequences": 10**6}, "num_return_sequences.*2,000"),
        ({"max_new_tokens": 63}, "2 tokens and max_new_tokens=63.*64"),
    ],
)
def test_a_bad_setting_is_explained_before_any_work(settings, message):
    model = tiny_model("gpt2")
    with pytest.raises((ValueError, TypeError), match=message):
        dl.generate(model, "c d", **settings)
    assert not model.engine.slots


def test_neutral_values_are_always_accepted():
    model = tiny_model("llama")
    for settings in [
        {},
        {"num_beams": 3},
        {"do_sample": True, "seed": 1},
        {"penalty_alpha": 0.5, "top_k": 3},
    ]:
        assert ids_of(dl.generate(model, "c", **NEUTRAL | settings)) == ids_of(
            dl.generate(model, "c", **settings)
        )


def test_length_limits(gpt2):
    assert len(dl.generate(gpt2, "I have a dream")[0].token_ids) == 20
    assert dl.generate(gpt2, "I have a dream", max_length=9)[0].text == " of being a doctor."
    with pytest.raises(ValueError, match="1020 tokens and max_new_tokens=10.*1024"):
        dl.generate(gpt2, " a" * 1020, max_new_tokens=10)


def test_nothing_is_cut_unless_asked(gpt2):
    (result,) = dl.generate(gpt2, "Hello", do_sample=True, max_new_tokens=1)
    assert result.steps[0].kept_count == gpt2.vocab_size


@pytest.mark.parametrize("prompt", [None, b"hi", ["two", "prompts"], [], [99]])
def test_a_prompt_is_text_or_ids(prompt):
    with pytest.raises((TypeError, ValueError), match="prompt|token ids"):
        dl.generate(tiny_model("gpt2"), prompt)


HUGE_REQUESTS = f"""
import resource, pytest, decoding_lib as dl
from decoding_lib.strategies import *
resource.setrlimit(resource.RLIMIT_DATA, (4 * 10**9, 4 * 10**9))
model = dl.load_model({GPT2!r}, device="cpu")
for message, request in [
    ("100,000,000 characters", lambda: dl.generate(model, "x" * 10**8)),
    ("num_beams.*256", lambda: dl.generate(model, "Hi", num_beams=10**6)),
    ("width.*256", lambda: next(beam_search(model, [1], width=10**6))),
    ("candidates.*256", lambda: next(contrastive_search(model, [1], k=10**6))),
    ("200,000", lambda: dl.run_many(sample, model, ["Hi"] * 2000, max_new_tokens=1000)),
    ("1,000,000 tokens", lambda: exhaustive_search(model, [1], 5)),
]:
    with pytest.raises(ValueError, match=message):
        request()
print(len(dl.generate(model, "Hi", num_beams=256, max_new_tokens=3)))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")
@pytest.mark.slow
def test_huge_requests_are_refused_within_4_gb():
    assert (
        subprocess.check_output([sys.executable, "-c", HUGE_REQUESTS], text=True).strip() == "1"
    )


def test_importing_the_library_loads_nothing_heavy():
    heavy = {"transformers", "matplotlib", "ipywidgets", "llguidance"}
    code = f"import sys, decoding_lib; print({heavy} & set(sys.modules))"
    assert (
        subprocess.check_output([sys.executable, "-c", code], text=True, cwd=ROOT).strip()
        == "set()"
    )


def test_a_result_is_plain_data(gpt2):
    toy = dl.load_toy("chase")
    for results in [
        dl.generate(gpt2, "你好", num_beams=2, num_return_sequences=2, stop_strings="。"),
        dl.generate(toy, "cats chase", penalty_alpha=0.6, top_k=3, max_new_tokens=1),
    ]:
        saved = pickle.dumps(results)
        back = pickle.loads(saved)
        assert len(saved) < 50_000 and b"torch" not in saved
        assert back._repr_html_() == results._repr_html_() and back.rows() == results.rows()
        assert (back[0].text, back[0].finish_reason) == (
            results[0].text,
            results[0].finish_reason,
        )
        with pytest.raises(ValueError, match="has no model"):
            dl.metrics.coherence(back[0])
