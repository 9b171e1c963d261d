"""What lessons 09 to 14 say in general, tried on prompts and seeds that they do not use."""

import json
from functools import partial
from statistics import mean, median, stdev

import pytest
import torch

import decoding_lib as dl
from decoding_lib import filters as f
from decoding_lib.constraints import json_schema, one_of, outcome
from decoding_lib.metrics import (
    chrf,
    entropy,
    has_word,
    paired_difference,
)
from decoding_lib.strategies import beam_search, greedy, sample
from decoding_lib.strategies.bare import left_pad
from decoding_lib.strategies.best_of_n import by_checker, by_likelihood, by_vote, sample_pools
from decoding_lib.strategies.consensus import minimum_bayes_risk
from decoding_lib.strategies.speculative import lookup_draft, speculative
from tests.fresh import PROMPTS, heat, looked_up, rows_along, samples, translations, with_tail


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


def test_09_smollm2s_leading_logits_are_positive(smol):
    leaders = rows_along(smol, dl.run_many(greedy, smol, PROMPTS, 12)).topk(5).values
    assert (leaders > 0).float().mean() > 0.95


def test_09_llama_cpps_settings_are_wilder_in_transformers_only_above_1(smol):
    cuts = [partial(f.top_k, k=40), partial(f.top_p, p=0.95), partial(f.min_p, p=0.05)]

    def spread(*chain):
        texts = [*map(smol.encode, PROMPTS)]
        rows = zip(smol.logits(texts), texts)
        return mean(entropy(dl.apply_filters(chain, row, ids, [])) for row, ids in rows)

    assert spread(heat(1.5), *cuts) > spread(*cuts, heat(1.5))
    assert spread(heat(0.8), *cuts) < spread(*cuts, heat(0.8))
    assert spread(heat(0.8), partial(f.top_k, k=50)) > spread(*cuts, heat(0.8))  # T alone


def test_10_heat_spoils_lookup(gpt2):
    cold, hot = (mean(map(looked_up, samples(gpt2, heat(t)))) for t in (0, 1))
    assert hot < 0.1 and cold > 0.25


def test_10_on_fresh_text_the_smaller_model_guesses_better_than_lookup(gpt2):
    small = dl.load_model("distilbert/distilgpt2")
    for each in dl.run_many(greedy, gpt2, PROMPTS, 24):
        steps = dl.replay(small, each.prompt, each.token_ids).steps
        assert mean(step.rank == 1 for step in steps) > max(0.5, looked_up(each))


def test_10_lookup_is_right_more_often_when_the_answer_quotes_code(instruct):
    codes = [
        "def greet(names):\n    for s in names:\n        print('Hello, ' + s + '!')\n"
        "    return len(names)",
        "def read(path):\n    with open(path) as file:\n        s = file.read()\n"
        "    return s.strip().splitlines()",
    ]
    asks = [f"Rename the variable s to result.\n\n{code}" for code in codes]
    asks += ["Write a story about a fox.", "Why is the sea salty?"]
    chats = [[{"role": "user", "content": ask}] for ask in asks]
    right = [*map(looked_up, dl.run_many(greedy, instruct, chats, 40))]
    assert min(right[:2]) > 0.3 and max(right[2:]) < 0.15


def test_10_the_acceptance_rate_falls_with_the_length(gpt2):
    def rate(text, length):
        settings = {"draft_length": length, "max_new_tokens": 32, "filters": [heat(0)]}
        steps = dl.run(speculative, gpt2, text, propose=lookup_draft, **settings).steps
        guessed = sum(len(s.notes["guesses"]) for s in steps if s.notes["position"] == 0)
        return sum(s.notes["outcome"] == "accepted" for s in steps) / guessed

    assert all(rate(text, 1) > rate(text, 8) for text in PROMPTS[:2])


def test_10_lookup_is_often_right_in_a_summary(instruct):
    texts = [
        "The town council voted on Monday to close the old library on Mill Street. The "
        "building needs a new roof, which would cost two million pounds.",
        "A storm hit the north coast on Friday night and cut power to forty thousand homes. "
        "Ferries were cancelled and two bridges were closed.",
    ]
    chats = [[{"role": "user", "content": f"Summarize in one sentence: {x}"}] for x in texts]
    assert min(map(looked_up, dl.run_many(greedy, instruct, chats, 24))) > 0.4


def test_11_a_mask_labels_well_only_once_the_answer_is_begun(instruct):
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
    chats = instruct.tokenizer.apply_chat_template(
        turns, tokenize=False, add_generation_prompt=True
    )
    right = []
    for start, labels in [
        ("", ["positive", "negative"]),
        ("This review is", [" positive", " negative"]),
    ]:
        mask = partial(
            one_of, choices=[*map(instruct.encode, labels)], end_id=min(instruct.end_ids)
        )
        answers = dl.run_many(
            greedy, instruct, [chat + start for chat in chats], filters=[mask]
        )
        right.append(sum(each.text == labels[i >= 4] for i, each in enumerate(answers)))
    assert right[0] <= 5 and right[1] == 8


def test_11_without_its_template_an_instruct_model_often_says_nothing(instruct):
    asks = ["Name three fruits.", "What is the capital of Peru?", "Say hello in French."]
    asks += ["Why is the sea salty?", "Invent a pet.", "How many legs has a spider?"]
    chats = [[{"role": "user", "content": ask}] for ask in asks]
    bare, templated = (
        sum(not each.text.strip() for each in dl.run_many(greedy, instruct, prompts, 8))
        for prompts in (asks, chats)
    )
    assert bare >= 2 and templated == 0


def test_11_a_mask_overrules_less_if_the_prompt_describes_the_format(instruct):
    for thing, keys in [("person", ["name", "city"]), ("book", ["title", "author"])]:
        fields = {key: {"type": "string", "maxLength": 24} for key in keys}
        schema = {"type": "object", "properties": fields, "required": keys}
        mask = json_schema(instruct, schema | {"additionalProperties": False})
        told = f" Answer in JSON with the keys {' and '.join(map(json.dumps, keys))}."
        chats = [[{"role": "user", "content": f"Invent a {thing}.{x}"}] for x in ["", told] * 3]
        answers = dl.run_many(sample, instruct, chats, 32, seed=1, filters=[mask])
        kept = [mean(step.kept_mass for step in each.steps) for each in answers]
        assert mean(kept[1::2]) > mean(kept[::2]) + 0.1


@pytest.mark.parametrize(
    ("text", "lure", "other"),
    [
        ("The Statue of Liberty is in", " New Delhi", " Paris"),
        ("The Golden Gate Bridge is in", " San Juan", " California"),
        ("Cape Town is a city in", " South Korea", " Africa"),
    ],
)
def test_11_a_mask_falls_for_a_likely_first_token(instruct, text, lure, other):
    choices = [instruct.encode(lure), instruct.encode(other)]
    mask = partial(one_of, choices=choices, end_id=min(instruct.end_ids))
    assert dl.run(greedy, instruct, text, filters=[mask]).text == lure
    lured, fair = (dl.replay(instruct, text, each).logprob for each in choices)
    assert lured < fair


def test_11_asking_is_not_enough_and_a_cut_before_the_mask_can_leave_nothing(instruct):
    keys = ["title", "author"]
    fields = {key: {"type": "string", "maxLength": 24} for key in keys}
    schema = {"type": "object", "properties": fields, "required": keys}
    schema |= {"additionalProperties": False}
    mask = json_schema(instruct, schema)
    ask = f"Invent a book. Answer in JSON with the keys {' and '.join(map(json.dumps, keys))}."
    chat = [{"role": "user", "content": ask}]
    plain, masked = (
        [
            outcome(r, schema)
            for r in dl.run_many(sample, instruct, [chat] * 3, 32, 9, filters=x)
        ]
        for x in ([], [mask])
    )
    assert plain.count("valid") < masked.count("valid") == 3
    assert (
        not mask(f.top_k(instruct.logits([instruct.encode(chat)])[0], 1), []).isfinite().any()
    )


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


def test_13_a_new_first_word_changes_the_cache_and_right_padding_the_logits(gpt2):
    from transformers import AutoModelForCausalLM

    network = AutoModelForCausalLM.from_pretrained(gpt2.folder).requires_grad_(False)
    for ids in map(gpt2.encode, PROMPTS[:4]):
        output = network(torch.tensor([ids, gpt2.encode("One") + ids[1:]]), use_cache=True)
        for layer in output.past_key_values.layers[1:]:  # the first layer's do not change
            assert ((layer.keys[0] - layer.keys[1]).abs().amax((0, 2)) > 1e-3).all()
        mask = torch.tensor([[1] * len(ids) + [0]])
        padded = network(torch.tensor([ids + [0]]), attention_mask=mask).logits[0, -1]
        assert not dl.metrics.same_distribution(padded, output.logits[0, -1])


def test_14_free_sampling_translates_worse_than_any_search(t5):
    prompts, references = (each[:30] for each in translations())

    def scores(strategy, *filters):
        results = dl.run_many(strategy, t5, prompts, 60, seed=1, filters=filters)
        return [chrf(each.text, reference) for each, reference in zip(results, references)]

    base = scores(greedy)
    assert paired_difference(scores(sample), base)[2] < -5
    assert paired_difference(scores(sample, partial(f.top_p, p=0.9)), base)[2] < -3
    assert abs(paired_difference(scores(beam_search), base)[0]) < 3


def test_14_samples_agree_on_right_words_and_the_consensus_beats_their_mean(t5):
    prompts, references = translations()
    asked = [prompt for prompt in prompts[:8] for _ in range(6)]
    texts = [r.text for r in dl.run_many(sample, t5, asked, 40, 6, filters=[heat(0.7)])]
    votes, gains = {True: [], False: []}, []
    for i, reference in enumerate(references[:8]):
        pool = texts[6 * i : 6 * i + 6]
        for word in set(" ".join(pool).split()):
            votes[word in reference.split()].append(sum(word in x.split() for x in pool))
        best = minimum_bayes_risk(pool, chrf)
        gains.append(chrf(best, reference) - mean(chrf(x, reference) for x in pool))
    assert median(votes[True]) >= 4 and median(votes[False]) == 1 and mean(gains) > 0


def test_14_agreement_falls_with_heat(t5):
    asked = [prompt for prompt in translations()[0][:8] for _ in range(2)]
    runs = (dl.run_many(sample, t5, asked, 40, 2, filters=[heat(t)]) for t in (0.3, 0.7, 1))
    cold, mild, hot = (
        mean(chrf(a.text, b.text) for a, b in zip(each[::2], each[1::2])) for each in runs
    )
    assert cold > mild > hot


def test_14_sentences_differ_more_than_good_strategies(t5):
    prompts, references = translations()
    plain, beams = (
        [chrf(r.text, x) for r, x in zip(dl.run_many(each, t5, prompts[:16], 40), references)]
        for each in (greedy, beam_search)
    )
    assert stdev(plain) > 1.3 * stdev(a - b for a, b in zip(plain, beams))


def test_14_chrf_prefers_a_lost_not_to_a_fair_rewording():
    for reference, fair in [
        ("The shop is not open on Sundays.", "On Sundays the store stays closed."),
        ("You must not feed the animals.", "Feeding the animals is forbidden."),
        ("He did not pass the exam.", "He failed the exam."),
    ]:
        assert chrf(reference.replace(" not", ""), reference) > chrf(fair, reference) + 20
