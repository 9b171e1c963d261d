import json
from copy import deepcopy
from functools import partial

import pytest
from tokenizers import processors

import decoding_lib as dl
from decoding_lib.models.loading import load_network
from decoding_lib.strategies import greedy
from tests.helpers import GPT2, Page, ids_of, their_ids, tiny_network, tiny_tokenizer

CHAT = [{"role": "system", "content": "c d"}, {"role": "user", "content": "e"}]
TEMPLATE = (
    "{{ bos_token }} {% for m in messages %}"
    "{% if m.role == 'robot' %}{{ raise_exception('No robots.') }}{% endif %}"
    "k {{ m.content }} {{ eos_token }} {% endfor %}{% if add_generation_prompt %}j{% endif %}"
)


def chat_model(ends=(1,)):
    """Its template starts with a start token, and its tokenizer adds one too."""
    tokenizer = tiny_tokenizer()
    tokenizer.bos_token, tokenizer.eos_token, tokenizer.chat_template = "a", "l", TEMPLATE
    start = processors.TemplateProcessing(single="a $A", special_tokens=[("a", 0)])
    tokenizer.backend_tokenizer.post_processor = start
    return dl.load_model(tiny_network("llama", ends), tokenizer=tokenizer)


def test_a_chat_gets_its_templates_ids():
    model, before = chat_model(), deepcopy(CHAT)
    text = model.tokenizer.apply_chat_template(CHAT, add_generation_prompt=True, tokenize=False)
    assert model.tokenizer.encode(text)[:2] == [0, 0]
    assert model.encode(CHAT) == model.encode(text) == [0, 10, 2, 3, 11, 10, 4, 11, 9]
    assert model.encode("c") == [0, 2]
    assert model.encode([*CHAT, {"role": "assistant", "content": "f"}])[-3:] == [11, 10, 5]
    results = [*dl.generate(model, CHAT), *dl.run_many(greedy, model, [CHAT, CHAT])]
    assert all(each.prompt == model.encode(CHAT) for each in results) and before == CHAT


def test_a_chat_ends_with_its_turn():
    model = chat_model(ends=(1,))
    results = dl.generate(model, CHAT, do_sample=True, seed=0, num_return_sequences=30)
    assert any(ids[-1] == 11 for ids in ids_of(results))
    assert not any(11 in ids[:-1] for ids in ids_of(results))


@pytest.mark.parametrize(
    ("chat", "message"),
    [
        ([{"role": "user"}], "list of messages"),
        ({"role": "user", "content": "c"}, "list of messages"),
        ([{"role": "robot", "content": "c"}], "template refuses.*No robots"),
        ([{"role": "user", "content": "c" * 10**6}], "1,000,000 characters"),
    ],
)
def test_a_bad_chat_is_explained(chat, message):
    with pytest.raises((TypeError, ValueError), match=message):
        dl.generate(chat_model(), chat)


def test_a_base_model_cannot_chat():
    base = dl.load_model(tiny_network("llama"), tokenizer=tiny_tokenizer())
    with pytest.raises(ValueError, match="no chat template.*instruct"):
        dl.generate(base, CHAT)
    with pytest.raises(TypeError, match="prompts must be a list"):
        dl.run_many(greedy, chat_model(), CHAT)


@pytest.mark.parametrize("beams", [1, 3])
def test_stopping_has_transformers_meaning(gpt2, beams):
    network, reasons = load_network(GPT2, "cpu"), []
    for text, settings in [
        (
            "My favorite color is",
            {"stop_strings": ["e of th", "d I lo", "e, an"]},
        ),  # across tokens
        ("My favorite color is", {"stop_strings": "color"}),  # in the prompt, too
        ("My favorite color is", {"stop_strings": ["is the", "is bl"]}),  # begun in the prompt
        ("颜色的颜色的颜色的颜", {"stop_strings": ["色的"]}),
        ("My favorite color is", {"eos_token_id": [11, 13]}),
    ]:
        settings |= {"max_new_tokens": 9, "num_beams": beams, "num_return_sequences": beams}
        settings |= {"length_penalty": 0.0} if beams > 1 else {}  # so that early endings win
        results = dl.generate(gpt2, text, **settings)
        theirs = their_ids(network, gpt2.encode(text), tokenizer=gpt2.tokenizer, **settings)
        for ours, padded in zip(ids_of(results), theirs, strict=True):
            assert ours == padded[: len(ours)] and set(padded[len(ours) :]) <= {11, 50256}
        reasons.append(max(each.finish_reason for each in results))
    assert reasons[1:] == ["length", "stop_string", "stop_string", "end_of_text"]
    assert results[0].text[-1] in ".," and gpt2.end_ids == {50256}


def test_a_result_says_why_it_ended_and_gives_its_rows(tmp_path):
    toy = dl.load_toy("learning")
    generate = partial(dl.generate, toy, "AI")
    (stopped,) = results = generate(stop_strings=["zebra", "our"])
    assert (stopped.text, stopped.stop_string) == (" enhances our", "our")
    others = [*generate(), *generate(max_new_tokens=1), dl.run(lambda *_: [0], toy, "AI")]
    assert [each.finish_reason for each in others] == ["end_of_text", "length", "strategy"]
    assert (
        generate(stop_strings="end")[0].stop_string is None
    )  # although its last token is <end>
    first, second = json.loads(json.dumps(results.rows()))
    assert first == {"result": 0} | stopped.rows()[0]
    assert second == {"result": 0, "step": 2, "token_id": toy.ids["our"], "text": " our"} | {
        "prob": pytest.approx(0.7),
        "rank": 1,
    }
    dl.compare({"<i>甲": stopped}).save(tmp_path / "a.html")
    page = Page((tmp_path / "a.html").read_text(encoding="utf-8"))
    assert "<i>甲 AI enhances our" in page.text and "i" not in page.tags


@pytest.mark.parametrize(
    "settings",
    [{"stop_strings": ""}, {"stop_strings": [1]}, {"eos_token_id": "."}, {"eos_token_id": 99}],
)
def test_a_bad_way_to_stop_is_explained(settings):
    with pytest.raises(ValueError, match="must be|ids go from"):
        dl.generate(dl.load_toy("learning"), "AI", **settings)
