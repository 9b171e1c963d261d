"""What each explorer's picture tells a learner."""

import json
import re
from functools import partial

import pytest
import torch

import decoding_lib as dl
from decoding_lib import views
from decoding_lib.constraints import outcome
from decoding_lib.filters import temperature, top_k, top_p, xtc
from decoding_lib.models import TableModel
from decoding_lib.strategies import beam_search, contrastive_search, sample, write
from decoding_lib.strategies.best_of_n import best_of_n, by_checker, by_likelihood, by_vote
from decoding_lib.views.plots import bars_of
from tests.helpers import Page, tiny_model, tiny_network, tiny_tokenizer

WORDS = TableModel({"": {"a": 0.5, "b": 0.3, "c": 0.2}})


def shown(explorer):
    assert explorer.error is None
    return Page(explorer.html)


def cut(model, text, *filters):
    return shown(views.filter_explorer(model, text, lambda: filters, length=1))


def test_the_cut_is_shown_wherever_it_falls(gpt2):
    page = cut(gpt2, "My name is", partial(top_k, k=40))
    assert (
        "kept 40 tokens, with 17.4%" in page.text and "50,217 tokens, with 82.6%" in page.text
    )
    best = gpt2.logits([gpt2.encode("My name is")])[0].topk(41).indices.tolist()
    place = next(i for i, row in enumerate(page.rows) if "the cut" in row[0])
    assert page.rows[place - 1][:2] == ["40", gpt2.label(best[39])]
    assert page.rows[place + 1][:2] == ["41", gpt2.label(best[40])] and "img" in page.tags
    assert "kept 1,000 tokens" in cut(gpt2, "Thank you very", partial(top_k, k=1000)).text
    seen = dl.peek(gpt2, "My name is", [partial(top_k, k=40)])
    *_, kept, removed = bars_of(gpt2, seen, 8)
    assert kept[3] and kept[1] < 0.15 and not removed[3] and 0.82 < removed[1] < 0.83


@pytest.mark.parametrize("t", [0.5, 2])
def test_each_filter_is_shown_on_what_it_was_given(gpt2, t):
    filters = [partial(temperature, t=t), partial(top_p, p=0.95), partial(top_k, k=5)]
    count = dl.peek(gpt2, "The color of sky is", filters[:2]).kept_count
    text = cut(gpt2, "The color of sky is", *filters).text
    assert f"kept {count:,} tokens, with 95." in text and f"given {count:,} tokens, and" in text


@pytest.mark.slow
def test_a_filter_that_draws_is_shown_as_it_fell():
    coin = [partial(xtc, threshold=0.1, chance=0.5)]
    explorer = views.filter_explorer(WORDS, "a", lambda: coin, length=8)
    steps, removed = dl.run(sample, WORDS, "a", max_new_tokens=8, filters=coin).steps, []
    for number in range(1, 9):
        explorer.go_to(number)
        removed.append("removed 2 tokens" in shown(explorer).text)
    assert removed == [step.kept_count == 1 for step in steps] and len(set(removed)) == 2


@pytest.mark.parametrize("text", ["My favorite color is", "我最喜欢的颜色是"])
def test_a_beams_sums_add_up_and_its_text_is_its_own(gpt2, text):
    search = partial(beam_search, gpt2, width=3, max_new_tokens=20)
    explorer = views.Explorer(gpt2, text, search, views.beam_view)
    for number in [1, 2, 4, 11]:
        explorer.go_to(number)
        rows = [row for row in shown(explorer).rows[1:] if len(row) == 6]
        sums = [
            [float(re.search(r"-?[\d.]+", row[i].replace("−", "-"))[0]) for i in (1, 3, 4)]
            for row in rows
        ]
        assert all(a + b == pytest.approx(total, abs=0.011) for a, b, total in sums)
        assert len({total for *_, total in sums}) == len({(r[0], r[2]) for r in rows}) == 6
        assert all(row[0].strip() for row in rows)


def test_finished_beams_show_their_scores():
    toy = dl.load_toy("thanks")

    def search(prompt, penalty):
        return beam_search(toy, prompt, 3, 8, penalty)

    penalty = views.slider("λ", 0, 1, 0)
    explorer = views.Explorer(
        toy, "Thanks", search, views.beam_view, views.LAST, penalty=penalty
    )
    assert shown(explorer).rows[-3][::2] == [" ! <end>", "÷ 20"]
    penalty.value = 1
    assert shown(explorer).rows[-3][0] != " ! <end>"


def test_a_candidate_points_to_the_token_that_it_is_most_like():
    toy = dl.load_toy("chase")
    search = partial(contrastive_search, toy, k=3, max_new_tokens=1)
    page = shown(views.Explorer(toy, "cats chase", search, views.contrastive_view))
    assert page.text.startswith(" catsA chaseB")
    assert [row[2][0] for row in page.rows[1:]] == ["A", "A", "B"]
    assert "too like the earlier cats, so mice wins" in page.text


def runner_up(model, prompt, max_new_tokens):
    return write(model, prompt, lambda row, _: int(row.topk(2).indices[1]), max_new_tokens)


@pytest.mark.parametrize(
    ("strategy", "settings"),
    [
        ("greedy", {"repetition_penalty": 1.3}),
        (
            "sampling",
            {"temperature": 1.35, "top_k": 5, "top_p": 0.85, "min_p": 0.07, "seed": 4},
        ),
        ("sampling", {"temperature": 0}),
        ("beam search", {"num_beams": 3, "length_penalty": 2, "no_repeat_ngram_size": 2}),
        ("contrastive", {"top_k": 3}),
        (runner_up, {}),
    ],
)
def test_the_playgrounds_code_writes_its_text(strategy, settings):
    model, network = tiny_model("llama"), tiny_network("llama")
    network.generation_config.update(repetition_penalty=3.0, no_repeat_ngram_size=1)
    model.presets = network.generation_config.to_diff_dict()
    explorer = views.playground(model, "c 'd\" e", {}, [runner_up])
    left, right = explorer.controls.values()
    other_text = explorer.frame.steps[-1][1]
    left.strategy.value, left.length.value = strategy, 9
    for name, value in settings.items():
        left.knobs[strategy][name].value = value
    assert list(left.children[2:]) == list(left.knobs[strategy].values())
    steps, unchanged = explorer.frame.steps[-1]
    assert [s.token for s in unchanged] == [s.token for s in other_text]

    ours, _, theirs, *_ = shown(explorer).code
    names = {"dl": dl, "model": model, "network": network, "tokenizer": tiny_tokenizer()}
    result = eval(ours, names | {"runner_up": runner_up})
    assert result.token_ids == [step.token for step in steps]
    if strategy in ("greedy", "sampling", "beam search"):
        exec(theirs.replace("network.generate(", f"output = network.generate({SCORES}"), names)
        output, first = names["output"], result.steps[0]
        if "seed" in settings:
            odds = torch.tensor([each.final for each in sorted(first.candidates)])
            torch.testing.assert_close(output.scores[0][0].softmax(-1), odds)
        else:
            assert output.sequences[0].tolist() == result.prompt + result.token_ids


SCORES = "output_scores=True, return_dict_in_generate=True, "


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[ 1 ] <end>", "valid"),
        ("[ 1 ]", "valid"),
        ("[ 1", "cut short"),
        ("1", "cut short"),
        ("[ 1 <end>", "not JSON"),
        ("true <end>", "wrong shape"),
    ],
)
def test_each_outcome_has_its_name(text, expected):
    toy = TableModel({"": dict.fromkeys(["[", "]", "1", "true", "<end>"], 0.2)})
    schema = json.dumps({"type": ["array", "integer"]})
    assert outcome(dl.replay(toy, "", toy.encode(text)), schema) == expected
    box = views.text_box("schema", schema)
    explorer = views.Explorer(
        toy, "", lambda prompt, schema: toy.encode(text), views.constrained_view, schema=box
    )
    assert shown(explorer).text.lower().startswith(expected.lower())
    box.value = "{'type': 'array'}"
    assert "not JSON. In line 1" in explorer.html


def test_best_of_n_says_why_and_the_end_stays_the_end():
    toy = TableModel({"": {"a": 0.3, "b": 0.3, "<end>": 0.4}, "c": {"a": 0.5, "b": 0.5}})

    def passes(typed, text):
        return len(text) > 3

    def wrong(samples):
        return min(samples, key=lambda each: each.mean_logprob)

    wrong.__name__ = "by_likelihood"
    rules = {"checker": partial(by_checker, passes=partial(passes, "")), "vote": by_vote}

    def decode(prompt, choose, n):
        return best_of_n(toy, prompt, choose, n, seed=1)

    chooser, n = views.menu("by", rules | {"likelihood": wrong}), views.slider("n", 1, 16, 1)
    view = partial(views.shortlist_view, passes=passes)
    explorer = views.Explorer(toy, "c", decode, view, views.LAST, choose=chooser, n=n)
    page, length = shown(explorer), len(explorer.frame.steps)
    assert "No sample passed" in page.text and page.rows[1][3:] == ["1", "✘\xa0fails"]
    explorer.step_slider.value = 1
    assert "none is chosen" in shown(explorer).text and "◀" not in explorer.html
    explorer.step_slider.value, n.value = length, 16
    assert explorer.step_slider.value == len(explorer.frame.steps) > length
    samples = explorer.frame.step.samples
    count = sum(len(each.text) > 3 for each in samples)
    assert f"likeliest of the {count} that pass" in shown(explorer).text
    chooser.value = by_vote
    assert re.search(r"It has \d+ votes", shown(explorer).text)
    chooser.value = wrong
    assert f"sample {samples.index(by_likelihood(samples)) + 1} should have" in explorer.html
