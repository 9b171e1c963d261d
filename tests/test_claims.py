"""What the lessons say in general, tried on prompts and seeds that no lesson uses."""

import json
from functools import partial
from math import log2
from statistics import mean, median

import pytest
import torch

import decoding_lib as dl
from decoding_lib import filters as f
from decoding_lib.constraints import json_schema, one_of
from decoding_lib.metrics import chrf, has_word, isotropy, paired_difference, perplexity
from decoding_lib.strategies import beam_search, contrastive_search, greedy, sample
from decoding_lib.strategies.bare import left_pad
from decoding_lib.strategies.best_of_n import by_checker, by_likelihood, by_vote, sample_pools
from decoding_lib.strategies.contrastive import contrastive_scores
from decoding_lib.strategies.speculative import look_up
from decoding_lib.texts import human_passages, read_pairs

INSTRUCT = "HuggingFaceTB/SmolLM2-135M-Instruct"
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


def looked_up(result):
    """The share of a text's tokens that prompt lookup would guess."""
    ids = result.token_ids
    return mean(look_up(result.prompt + ids[:i], 1) == [each] for i, each in enumerate(ids))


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


def test_06_a_nucleus_of_a_tenth_is_usually_one_token(gpt2):
    for each in samples(gpt2, partial(f.top_p, p=0.1), length=30):
        assert mean(step.kept_count == 1 for step in each.steps) > 0.5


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


def test_09_one_repetition_penalty_is_far_harsher_on_gpt2(gpt2, smol):
    def reused(model):
        penalty = partial(f.repetition_penalty, penalty=1.1)
        results = dl.run_many(greedy, model, PROMPTS, 32, filters=[penalty])
        return sum(
            t in r.prompt + r.token_ids[:i] for r in results for i, t in enumerate(r.token_ids)
        )

    assert reused(smol) > 2 * reused(gpt2)


def test_09_a_penalty_that_only_divides_makes_gpt2_loop_more(gpt2):
    def divide(logits, tokens):
        return logits.index_put([torch.tensor(tokens)], logits[tokens] / 1.3)

    plain, faulty = (
        [len(set(r.token_ids)) for r in dl.run_many(greedy, gpt2, PROMPTS, 24, filters=each)]
        for each in ([], [divide])
    )
    assert max(faulty) < min(plain)


def test_10_heat_spoils_lookup(gpt2):
    cold, hot = (mean(map(looked_up, samples(gpt2, heat(t)))) for t in (0, 1))
    assert hot < 0.1 and cold > 0.25


def test_10_on_fresh_text_the_smaller_model_guesses_better_than_lookup(gpt2):
    small = dl.load_model("distilbert/distilgpt2")
    for each in dl.run_many(greedy, gpt2, PROMPTS, 24):
        steps = dl.replay(small, each.prompt, each.token_ids).steps
        assert mean(step.rank == 1 for step in steps) > max(0.5, looked_up(each))


@pytest.mark.slow
def test_10_lookup_is_right_more_often_when_the_answer_quotes_code():
    codes = [
        "def greet(names):\n    for s in names:\n        print('Hello, ' + s + '!')\n"
        "    return len(names)",
        "def read(path):\n    with open(path) as file:\n        s = file.read()\n"
        "    return s.strip().splitlines()",
    ]
    asks = [f"Rename the variable s to result.\n\n{code}" for code in codes]
    asks += ["Write a story about a fox.", "Why is the sea salty?"]
    chats = [[{"role": "user", "content": ask}] for ask in asks]
    right = [*map(looked_up, dl.run_many(greedy, dl.load_model(INSTRUCT), chats, 40))]
    assert min(right[:2]) > 0.3 and max(right[2:]) < 0.15


@pytest.mark.slow
def test_11_a_mask_labels_well_only_once_the_answer_is_begun():
    model = dl.load_model(INSTRUCT)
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


@pytest.mark.slow
def test_11_a_mask_overrules_less_if_the_prompt_describes_the_format():
    model = dl.load_model(INSTRUCT)
    for thing, keys in [("person", ["name", "city"]), ("book", ["title", "author"])]:
        fields = {key: {"type": "string", "maxLength": 24} for key in keys}
        schema = {"type": "object", "properties": fields, "required": keys}
        mask = json_schema(model, schema | {"additionalProperties": False})
        told = f" Answer in JSON with the keys {' and '.join(map(json.dumps, keys))}."
        chats = [[{"role": "user", "content": f"Invent a {thing}.{x}"}] for x in ["", told] * 3]
        answers = dl.run_many(sample, model, chats, 32, seed=1, filters=[mask])
        kept = [mean(step.kept_mass for step in each.steps) for each in answers]
        assert mean(kept[1::2]) > mean(kept[::2]) + 0.1


def test_12_a_checker_gains_far_more_than_likelihood_or_a_vote(smol):
    problems = json.loads((dl.DATA / "word_problems.json").read_bytes())["practice"]
    example = "Words: dog, ball, yard\nSentence: The dog chased a ball across the yard.\n\n"
    asked = [smol.encode(f"{example}Words: {', '.join(each)}\nSentence:") for each in problems]
    pools, solved, chances = sample_pools(smol, asked, 16, filters=[heat(0.8)], seed=7), [], []
    for words, pool in zip(problems, pools):
        good = {each.text for each in pool if all(has_word(each.text, w) for w in words)}
        winners = by_checker(pool, good.__contains__), by_likelihood(pool), by_vote(pool)
        solved.append([each.text in good for each in winners])
        chances.append(mean(each.text in good for each in pool))
    checked, *others = map(sum, zip(*solved))
    assert checked >= max(others) + 2
    assert mean(by_vote(pool) is pool[0] for pool in pools) > 0.5
    assert checked / len(pools) < 1 - (1 - mean(chances)) ** 16  # the forecast is too hopeful


def test_13_without_mask_or_positions_only_gpt2s_longest_prompt_stays_right(gpt2):
    from transformers import AutoModelForCausalLM

    network = AutoModelForCausalLM.from_pretrained(gpt2.folder).requires_grad_(False)
    texts = [*PROMPTS, "When the old bridge over the river finally fell down,"]
    ids, mask, positions = left_pad([*map(gpt2.encode, texts)])
    both = {"attention_mask": mask, "position_ids": positions}
    right = network(ids, **both).logits[:, -1]
    for name, value in both.items():
        rows = network(ids, **{name: value}).logits[:, -1]
        assert [*map(dl.metrics.same_distribution, rows, right)] == [False] * 8 + [True]


@pytest.mark.slow
def test_14_free_sampling_translates_worse_than_any_search():
    model = dl.load_model("google-t5/t5-small")
    sources, references = zip(*read_pairs(dl.DATA / "sentence_pairs.csv")[48:78])
    prompts = [f"translate English to German: {each}" for each in sources]

    def scores(strategy, *filters):
        results = dl.run_many(strategy, model, prompts, 60, seed=1, filters=filters)
        return [chrf(each.text, reference) for each, reference in zip(results, references)]

    base = scores(greedy)
    assert paired_difference(scores(sample), base)[2] < -5
    assert paired_difference(scores(sample, partial(f.top_p, p=0.9)), base)[2] < -3
    assert abs(paired_difference(scores(beam_search), base)[0]) < 3
