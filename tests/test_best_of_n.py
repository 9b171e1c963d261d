import json

import decoding_lib as dl
from decoding_lib.paths import DATA
from decoding_lib.strategies import sample
from decoding_lib.strategies.best_of_n import (
    Sample,
    best_of_n,
    by_checker,
    by_likelihood,
    by_vote,
    sample_pools,
)


def test_choosers():
    samples = [Sample("a", -3), Sample("b", -1), Sample("a", -3), Sample("c", -2)]
    assert by_likelihood(samples).text == "b"
    assert by_vote(samples).text == "a"
    assert by_checker(samples, lambda text: text != "b").text == "c"
    assert by_checker(samples, lambda text: False).text == "b"


def test_the_samples_are_the_samplers_first_lines(gpt2):
    prompt = gpt2.encode("Thanks for reading")
    shortlist = dl.last(best_of_n(gpt2, prompt, n=6, seed=2))
    texts = [result.text for result in dl.run_many(sample, gpt2, [prompt] * 6, 16, seed=2)]
    assert any("\n" in text for text in texts)
    assert [each.text for each in shortlist.samples] == [
        text.split("\n")[0].strip() for text in texts
    ]
    assert shortlist.best == by_likelihood(shortlist.samples)


def test_the_test_problems_were_not_practised_on():
    problems = json.loads((DATA / "word_problems.json").read_bytes())
    practice, test = (
        {frozenset(words) for words in problems[part]} for part in ["practice", "test"]
    )
    assert len(test) == 40 and not practice & test


def test_no_round_shows_half_a_character(gpt2):
    rounds = list(best_of_n(gpt2, gpt2.encode("你好你好你好你好"), n=2, max_new_tokens=4))
    assert not any("\ufffd" in each.text for shortlist in rounds for each in shortlist.samples)


def test_each_pool_has_its_own_random_numbers():
    toy = dl.load_toy("dream")
    prompt = toy.encode("I have a dream of being a")
    first, second = sample_pools(toy, [prompt] * 2, n=20, seed=3)
    assert first == dl.last(best_of_n(toy, prompt, n=20, seed=3)).samples != second
    assert len(second) == 20
