"""What lessons 00 to 08 say in general, tried on prompts and seeds that they do not use."""

from functools import partial
from statistics import mean, median

import numpy as np
import pytest
import torch

import decoding_lib as dl
from decoding_lib import filters as f
from decoding_lib.metrics import (
    coherence,
    diversity,
    isotropy,
    paired_difference,
)
from decoding_lib.strategies import beam_search, contrastive_search, greedy, gumbel_draw, sample
from decoding_lib.strategies.contrastive import contrastive_scores
from decoding_lib.strategies.sampling import draw
from decoding_lib.strategies.speculative import look_up
from decoding_lib.texts import human_passages
from tests.fresh import PROMPTS, heat, repeating, rows_along, samples, surprise, with_tail


def test_00_a_trailing_space_changes_nearly_all_of_the_distribution(gpt2):
    for text in PROMPTS:
        plain, spaced = gpt2.logits([gpt2.encode(text), gpt2.encode(f"{text} ")]).softmax(-1)
        assert torch.minimum(plain, spaced).sum() < 0.05


def test_00_a_chinese_character_mostly_takes_two_or_three_tokens(gpt2):
    text = "昨天我们坐火车去海边看望外婆她做了很多好吃的菜"
    assert mean(len(gpt2.encode(each)) in (2, 3) for each in text) > 0.8


def test_00_gpt2s_logits_are_so_low_that_a_bare_exp_often_gives_0(gpt2):
    assert (gpt2.logits([*map(gpt2.encode, PROMPTS)]).exp().sum(-1) == 0).sum() >= 4


def test_01_03_people_use_unlikely_tokens_but_reach_the_tail_less_than_sampling(gpt2):
    passages = human_passages(24)
    human = [dl.replay(gpt2, start, gpt2.encode(rest)[:40]) for start, rest in passages]
    drawn = dl.run_many(sample, gpt2, [start for start, _ in passages], 40)
    assert 0 < with_tail(human) < with_tail(drawn) > 12
    for person in human[:4]:
        (search,) = dl.generate(gpt2, person.prompt, num_beams=4, max_new_tokens=20)
        assert min(s.prob for s in person.steps[:20]) < min(s.prob for s in search.steps) / 10


def test_01_a_tiny_change_moves_darts_but_not_gumbel_draws(gpt2):
    rows = rows_along(gpt2, samples(gpt2, length=16))
    nudged = rows + 0.003 * torch.randn(rows.shape, generator=torch.Generator().manual_seed(0))
    darts, gumbels = (
        sum(
            pick(a, np.random.default_rng(i)) != pick(b, np.random.default_rng(i))
            for i, (a, b) in enumerate(zip(rows, nudged))
        )
        for pick in (draw, gumbel_draw)
    )
    assert darts >= 5 and gumbels <= 1


def test_01_04_06_the_tail_is_mostly_small_and_one_setting_varies_by_step(gpt2):
    rows = rows_along(gpt2, samples(gpt2, length=16))
    probs, cooled = rows.softmax(-1), (rows / 0.7).softmax(-1).amax(-1)
    assert (1 - probs.topk(1000).values.sum(-1)).median() < 0.06
    assert cooled.min() < 0.15 and cooled.max() > 0.95
    flat, peaked = (
        median(int(f.top_p(row, 0.92).isfinite().sum()) for row in rows[which])
        for which in (probs.amax(-1) < 0.1, probs.amax(-1) > 0.8)
    )
    assert flat > 500 and peaked < 5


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


def test_02_greedy_search_stays_in_an_exact_loop(gpt2):
    stays = []
    for ids in (each.token_ids for each in dl.run_many(greedy, gpt2, PROMPTS, 80)):
        doubles = (
            (end, size)
            for end in range(8, 60)
            for size in range(4, end // 2 + 1)
            if ids[end - size : end] == ids[end - 2 * size : end - size]
        )
        end, size = next(doubles, (0, 0))
        stays += [ids[end:] == ids[end - size : -size]] if size else []
    assert len(stays) >= 4 and all(stays)


def test_03_beams_are_near_copies_and_usually_likelier_than_greedy(gpt2):
    shared, wins = [], 0
    for text in PROMPTS:
        beams = dl.run_beams(beam_search, gpt2, text, width=3, max_new_tokens=16)
        shared.append(sum(len(set(ids)) == 1 for ids in zip(*(b.token_ids for b in beams))))
        wins += beams[0].logprob > dl.run(greedy, gpt2, text, max_new_tokens=16).logprob
    assert median(shared) >= 8 and 5 <= wins < 8


def test_03_beam_search_still_loops(gpt2):
    beams = dl.run_many(beam_search, gpt2, PROMPTS, 43, width=5, early_stopping=True)
    assert repeating(beams) >= 6


def test_03_an_ngram_ban_spoils_a_name(gpt2):
    ban = partial(f.no_repeat_ngram, n=2)
    papers = {"Los Angeles": "Times", "San Francisco": "Chronicle", "Las Vegas": "Sun"}
    for city, paper in papers.items():
        text = f"The {city} {paper} is a newspaper based in"
        plain, banned = (
            dl.run(greedy, gpt2, text, max_new_tokens=2, filters=each).text
            for each in ([], [ban])
        )
        assert plain == f" {city}" != banned


def test_03_a_higher_length_penalty_gives_longer_texts(gpt2):
    texts = ["Let me know what you think in the", "I hope this helps. Good"]
    texts += ["The police declined to", "Click here to read the full"]
    search = partial(beam_search, width=3, early_stopping="never")
    low, high = (dl.run_many(search, gpt2, texts, 12, length_penalty=x) for x in (0, 2))
    assert all(len(a.steps) < len(b.steps) for a, b in zip(low, high))


def test_03_doubling_the_width_usually_gains_but_not_always(gpt2):
    narrow, wide = (dl.run_many(beam_search, gpt2, PROMPTS, 14, width=w) for w in (1, 2))
    assert 4 <= sum(b.logprob > a.logprob + 0.01 for a, b in zip(narrow, wide)) < 8


def test_03_ending_at_once_is_likelier_than_a_long_beam(gpt2):
    (end,) = gpt2.end_ids
    for each in dl.run_many(beam_search, gpt2, PROMPTS[1:], 24, length_penalty=0):
        assert dl.replay(gpt2, each.prompt, [end]).logprob > each.logprob


def test_04_cooling_loses_the_tail_and_variety_and_the_faults_are_rarest_between(gpt2):
    asked = [text for text in PROMPTS for _ in range(2)]
    runs = [dl.run_many(sample, gpt2, asked, 40, 3, filters=[heat(t)]) for t in (0.3, 0.7, 1)]
    cold, mild, hot = (repeating(each) + with_tail(each) for each in runs)
    assert cold > mild < hot and with_tail(runs[0]) == 0
    varied = [
        mean(dl.metrics.variety([a.text, b.text]) for a, b in zip(each[::2], each[1::2]))
        for each in runs
    ]
    assert varied[0] < min(varied[1:])  # these few texts cannot tell 0.7 from 1


def test_04_later_steps_mostly_have_less_in_the_tail_than_the_lessons_first(gpt2):
    def tails(rows):
        return 1 - rows.softmax(-1).topk(1000).values.sum(-1)

    first = tails(gpt2.logits([gpt2.encode("The color of sky is")]))
    assert (tails(rows_along(gpt2, samples(gpt2, length=16))) < first).float().mean() > 0.6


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


def test_05_08_a_huge_temperature_is_noise_with_full_diversity_unless_cut(gpt2):
    noise = samples(gpt2, heat(100), length=16)
    cut = samples(gpt2, heat(100), partial(f.top_k, k=50), length=16)
    assert 2 * max(map(surprise, cut)) < min(map(surprise, noise))
    assert all(diversity(each.text) == 1 for each in noise)


def test_06_the_nucleus_breathes_and_cooling_trades_rare_tokens_for_repeats(gpt2):
    assert repeating(samples(gpt2, partial(f.top_p, p=0.1))) >= 5
    warm, cool = (samples(gpt2, heat(t), partial(f.top_p, p=0.92), length=50) for t in (1, 0.7))
    assert with_tail(warm) > with_tail(cool) and repeating(cool) > repeating(warm)
    for sizes in ([step.kept_count for step in each.steps] for each in warm):
        assert max(sizes) > 30 * min(sizes)


def test_06_a_nucleus_of_a_tenth_is_usually_one_token(gpt2):
    for each in samples(gpt2, partial(f.top_p, p=0.1), length=30):
        assert mean(step.kept_count == 1 for step in each.steps) > 0.5


def test_06_heat_grows_the_nucleus(gpt2):
    for text in PROMPTS:
        warm, hot = (dl.peek(gpt2, text, [heat(t), partial(f.top_p, p=0.92)]) for t in (1, 1.5))
        assert hot.kept_count > max(2000, 2 * warm.kept_count)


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


def test_07_the_penalty_overturns_more_of_smollm2s_steps_than_of_gpt2s(gpt2, smol):
    def overturned(model):
        for each in dl.run_many(contrastive_search, model, PROMPTS, 24, alpha=0):
            contests = (torch.tensor(step.notes["contest"]).T for step in each.steps)
            yield sum(
                int((0.4 * prob - 0.6 * penalty).argmax() != prob.argmax())
                for _, prob, penalty, _ in contests
            )

    assert sum(overturned(smol)) > 2 * sum(overturned(gpt2))


def test_07_contrastive_search_copies_a_name_less_often_than_greedy(smol):
    names = ["Ingrid Halvorsen", "Kwame Mensah", "Lucy Brown", "Oleg Varnavsky", "Jack Miller"]
    forms = [
        "Yesterday I met {} at the station. The person I met is called",
        "Name: {}\nAge: 41\nCity: Leeds\n\nThe name on this form is",
    ]
    texts = [form.format(name) for form in forms for name in names]
    plain, contrastive = (
        sum(name in r.text for name, r in zip(names * 2, dl.run_many(each, smol, texts, 12)))
        for each in (greedy, contrastive_search)
    )
    assert plain >= contrastive + 3


def test_07_gpt2s_penalties_are_near_1_so_its_favourite_mostly_wins(gpt2):
    steps = [s for r in dl.run_many(contrastive_search, gpt2, PROMPTS, 16) for s in r.steps]
    assert median(row[2] for s in steps for row in s.notes["contest"]) > 0.98
    assert mean(s.rank == 1 for s in steps) > 0.8


def test_07_any_adjective_looks_rather_like_an_earlier_one(smol):
    words = ["green", "heavy", "polite", "wooden", "ran", "the", "table", "because"]
    for text in ["She was happy and", "The car is fast and", "The night was cold and"]:
        tokens = smol.encode(text)
        candidates = smol.vectors([tokens + smol.encode(f" {word}") for word in words])
        earlier = smol.vectors(dl.prefixes(tokens))
        penalties = -contrastive_scores(torch.zeros(8), candidates, earlier, 1)
        assert penalties[:4].mean() > penalties[4:].mean() + 0.08


def test_07_alpha_1_is_not_noise(smol):
    assert max(map(surprise, dl.run_many(contrastive_search, smol, PROMPTS, 12, alpha=1))) < 7


def test_08_search_is_more_predictable_than_people_and_random_sampling_less(smol):
    passages = human_passages(24)[12:]
    openings = [opening for opening, _ in passages]
    human = [
        dl.replay(smol, opening, smol.encode(rest, starts_text=False)[:40])
        for opening, rest in passages
    ]

    def extra_surprise(strategy):
        written = dl.run_many(strategy, smol, openings, 40, seed=1)
        bits = ([*map(surprise, group)] for group in (written, human))
        return paired_difference(*bits)

    assert all(
        extra_surprise(each)[2] < -1 for each in [greedy, beam_search, contrastive_search]
    )
    assert extra_surprise(sample)[1] > 0


def test_08_samplers_beat_greedy_on_diversity_prompt_by_prompt(smol):
    plain = [diversity(each.text) for each in dl.run_many(greedy, smol, PROMPTS, 40)]
    for one_filter in [heat(0.7), partial(f.top_p, p=0.9)]:
        drawn = [diversity(each.text) for each in samples(smol, one_filter)]
        assert sum(a > b for a, b in zip(drawn, plain)) > len(PROMPTS) / 2


def test_08_a_longer_text_is_less_diverse_and_a_loop_is_no_surprise(gpt2):
    results = dl.run_many(greedy, gpt2, PROMPTS[:2] + PROMPTS[4:6], 48)
    assert all(diversity(r.text) < diversity(gpt2.decode(r.token_ids[:20])) for r in results)
    loops = [r for r in results if diversity(r.text) < 0.3]
    assert len(loops) >= 2 and all(mean(s.prob for s in r.steps[-16:]) > 0.6 for r in loops)


def test_08_copying_the_prompt_is_more_coherent_than_a_person(smol):
    wins = 0
    for opening, rest in human_passages(32)[24:]:
        copy = smol.encode(f" {opening}")
        copied, human = (
            coherence(dl.replay(smol, opening, ids))
            for ids in (copy, smol.encode(rest)[: len(copy)])
        )
        wins += copied > human
    assert wins >= 6
