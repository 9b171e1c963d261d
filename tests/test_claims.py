"""What the lessons say in general, tried on prompts and seeds that no lesson uses."""

import json
from functools import partial
from math import log2
from statistics import mean, median

import pytest
import torch

import decoding_lib as dl
from decoding_lib import filters as f
from decoding_lib.constraints import one_of
from decoding_lib.metrics import chrf, has_word, isotropy, paired_difference, perplexity
from decoding_lib.strategies import beam_search, contrastive_search, greedy, sample
from decoding_lib.strategies.best_of_n import by_checker, by_likelihood, by_vote, sample_pools
from decoding_lib.strategies.contrastive import contrastive_scores
from decoding_lib.strategies.speculative import look_up
from decoding_lib.texts import human_passages, read_pairs

PROMPTS = [
    "The museum opens at",
    "My grandmother used to",
    "After the storm, the",
    "Scientists have long wondered",
    "The best way to learn",
    "She looked at the map and",
    "Our new office is",
    "Yesterday the council",
]


def heat(t):
    return partial(f.temperature, t=t)


def repeating(results):
    """How many texts repeat a run of four tokens."""
    runs = [list(zip(*(each.token_ids[i:] for i in range(4)))) for each in results]
    return sum(len(set(each)) < len(each) for each in runs)


def with_tail(results):
    return sum(any(step.rank > 1000 for step in each.steps) for each in results)


def samples(model, *filters, length=40):
    return dl.run_many(sample, model, PROMPTS, length, seed=1, filters=filters)


def test_00_a_trailing_space_changes_nearly_all_of_the_distribution(gpt2):
    for text in PROMPTS:
        plain, spaced = gpt2.logits([gpt2.encode(text), gpt2.encode(f"{text} ")]).softmax(-1)
        assert torch.minimum(plain, spaced).sum() < 0.05


def test_01_03_people_use_unlikely_tokens_but_reach_the_tail_less_than_sampling(gpt2):
    passages = human_passages(24)
    human = [dl.replay(gpt2, start, gpt2.encode(rest)[:40]) for start, rest in passages]
    drawn = dl.run_many(sample, gpt2, [start for start, _ in passages], 40)
    assert 0 < with_tail(human) < with_tail(drawn) > 12
    for person in human[:4]:
        (search,) = dl.generate(gpt2, person.prompt, num_beams=4, max_new_tokens=20)
        assert min(s.prob for s in person.steps[:20]) < min(s.prob for s in search.steps) / 10


def test_02_10_greedy_search_loops_and_grows_surer_and_only_then_lookup_is_right(gpt2):
    results = dl.run_many(greedy, gpt2, PROMPTS, 80)
    assert repeating(results) == 8
    sureness = [
        [mean(s.prob for s in part) for part in (r.steps[:20], r.steps[-20:])] for r in results
    ]
    assert sum(late > early for early, late in sureness) >= 7

    def right_guesses(places):
        return mean(
            look_up(r.prompt + r.token_ids[:i], 1) == r.token_ids[i : i + 1]
            for r in results
            for i in places
        )

    assert right_guesses(range(16)) < 0.15 and right_guesses(range(60, 80)) > 0.5


def test_03_beams_are_near_copies_and_usually_likelier_than_greedy(gpt2):
    shared, wins = [], 0
    for text in PROMPTS:
        beams = dl.run_beams(beam_search, gpt2, text, width=3, max_new_tokens=16)
        shared.append(sum(len(set(ids)) == 1 for ids in zip(*(b.token_ids for b in beams))))
        wins += beams[0].logprob > dl.run(greedy, gpt2, text, max_new_tokens=16).logprob
    assert median(shared) >= 8 and 5 <= wins < 8


def test_04_cold_texts_loop_and_hot_ones_reach_the_tail(gpt2):
    cold, middling, hot = (samples(gpt2, heat(t)) for t in (0.1, 0.7, 1.2))
    assert repeating(cold) >= 5 and with_tail(cold) == 0
    assert with_tail(hot) >= 7 and repeating(hot) == 0
    assert repeating(middling) + with_tail(middling) < 5


def test_05_a_cut_removes_the_tail_but_not_the_loops_and_its_mass_swings(gpt2):
    cold, warm = (samples(gpt2, heat(t), partial(f.top_k, k=10)) for t in (0.1, 0.9))
    assert repeating(cold) > repeating(warm) and with_tail(warm) == 0
    for masses in ([step.kept_mass for step in each.steps] for each in warm):
        assert max(masses) - min(masses) > 0.5


def test_06_the_nucleus_breathes_and_cooling_trades_rare_tokens_for_repeats(gpt2):
    assert repeating(samples(gpt2, partial(f.top_p, p=0.1))) >= 5
    warm, cool = (samples(gpt2, heat(t), partial(f.top_p, p=0.92), length=50) for t in (1, 0.7))
    assert with_tail(warm) > with_tail(cool) and repeating(cool) > repeating(warm)
    for sizes in ([step.kept_count for step in each.steps] for each in warm):
        assert max(sizes) > 30 * min(sizes)


def test_07_09_what_ends_smollm2s_loops(smol):
    def count(strategy, *filters):
        return repeating(dl.run_many(strategy, smol, PROMPTS, 48, filters=filters))

    assert (count(greedy), count(contrastive_search)) == (6, 3)
    assert count(greedy, partial(f.repetition_penalty, penalty=1.3)) == 0
    assert count(greedy, partial(f.frequency_penalty, amount=0.5)) >= 3


def test_07_gpt2s_vectors_bunch_up_so_it_loops_anyway(gpt2, smol):
    ours, theirs = (
        [isotropy(model.vectors(dl.prefixes(model.encode(text)))) for text in PROMPTS]
        for model in (gpt2, smol)
    )
    assert median(ours) < 0.1 and median(theirs) > 0.3
    assert repeating(dl.run_many(contrastive_search, gpt2, PROMPTS, 48)) >= 5


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("She was happy and", "glad cheerful tall hungry"),
        ("The car is fast and", "quick speedy cheap red"),
        ("The room was small and", "tiny little warm blue"),
        ("The night was cold and", "chilly freezing long quiet"),
    ],
)
def test_07_words_of_like_meaning_get_a_little_more_penalty(smol, text, words):
    tokens = smol.encode(text)
    candidates = smol.vectors([tokens + smol.encode(f" {word}") for word in words.split()])
    penalties = -contrastive_scores(
        torch.zeros(4), candidates, smol.vectors(dl.prefixes(tokens)), 1
    )
    assert 0 < penalties[:2].mean() - penalties[2:].mean() < 0.15


def test_08_search_is_more_predictable_than_people_and_random_sampling_less(smol):
    passages = human_passages(24)[12:]
    openings = [opening for opening, _ in passages]
    human = [
        dl.replay(smol, opening, smol.encode(rest, starts_text=False)[:40])
        for opening, rest in passages
    ]

    def extra_surprise(strategy):
        written = dl.run_many(strategy, smol, openings, 40, seed=1)
        bits = ([log2(perplexity(each)) for each in group] for group in (written, human))
        return paired_difference(*bits)

    assert all(
        extra_surprise(each)[2] < -1 for each in [greedy, beam_search, contrastive_search]
    )
    assert extra_surprise(sample)[1] > 0


def test_09_under_heat_only_top_p_reaches_the_tail_and_only_min_p_follows_a_peak(smol):
    cuts = [partial(f.top_p, p=0.9), partial(f.min_p, p=0.1), partial(f.top_k, k=40)]
    assert [with_tail(samples(smol, heat(1.5), cut, length=24)) for cut in cuts] == [8, 0, 0]
    for text in ["Thank you very", "The United States of"]:
        assert [dl.peek(smol, text, [heat(1.5), cut]).kept_count for cut in cuts[1:]] == [1, 40]


@pytest.mark.parametrize(
    "words", ["green tea pot", "seven old keys", "cold stone wall", "red fox run"]
)
def test_09_a_penalty_spoils_a_copy(smol, words):
    text = f"The password is {words}. I repeat, the password is"
    plain, penalised = (
        dl.generate(smol, text, max_new_tokens=3, repetition_penalty=r)[0].text
        for r in (1, 1.5)
    )
    assert plain == f" {words}" != penalised


@pytest.mark.slow
def test_11_a_mask_labels_well_only_once_the_answer_is_begun():
    model = dl.load_model("HuggingFaceTB/SmolLM2-135M-Instruct")
    good = [
        "Fast delivery, works perfectly.",
        "My kids adore it.",
        "Worth every penny.",
        "Comfortable and quiet.",
    ]
    bad = [
        "Never again.",
        "The plot made no sense.",
        "It smelled awful.",
        "We waited two hours for nothing.",
    ]
    turns = [
        [{"role": "user", "content": f"Is this review positive or negative? {r}"}]
        for r in good + bad
    ]
    chats = model.tokenizer.apply_chat_template(
        turns, tokenize=False, add_generation_prompt=True
    )
    right = []
    for start, labels in [
        ("", ["positive", "negative"]),
        ("This review is", [" positive", " negative"]),
    ]:
        mask = partial(one_of, choices=[*map(model.encode, labels)], end_id=min(model.end_ids))
        answers = dl.run_many(greedy, model, [chat + start for chat in chats], filters=[mask])
        right.append(sum(each.text == labels[i >= 4] for i, each in enumerate(answers)))
    assert right[0] <= 5 and right[1] == 8


def test_12_a_checker_gains_far_more_than_likelihood_or_a_vote(smol):
    problems = json.loads((dl.DATA / "word_problems.json").read_bytes())["practice"]
    example = "Words: dog, ball, yard\nSentence: The dog chased a ball across the yard.\n\n"
    asked = [smol.encode(f"{example}Words: {', '.join(each)}\nSentence:") for each in problems]
    solved = []
    for words, pool in zip(
        problems, sample_pools(smol, asked, 16, filters=[heat(0.8)], seed=7)
    ):
        good = {each.text for each in pool if all(has_word(each.text, w) for w in words)}
        winners = by_checker(pool, good.__contains__), by_likelihood(pool), by_vote(pool)
        solved.append([each.text in good for each in winners])
    checked, *others = map(sum, zip(*solved))
    assert checked >= max(others) + 2


def test_14_free_sampling_translates_worse_than_any_search():
    model = dl.load_model("google-t5/t5-small")
    sources, references = zip(*read_pairs(dl.DATA / "sentence_pairs.csv")[48:72])
    prompts = [f"translate English to German: {each}" for each in sources]

    def scores(strategy, *filters):
        results = dl.run_many(strategy, model, prompts, 60, seed=1, filters=filters)
        return [chrf(each.text, reference) for each, reference in zip(results, references)]

    base = scores(greedy)
    assert paired_difference(scores(sample), base)[2] < -5
    assert paired_difference(scores(sample, partial(f.top_p, p=0.9)), base)[2] < -3
    assert abs(paired_difference(scores(beam_search), base)[0]) < 3
