"""What each lesson says about outputs that nbval cannot compare: figures, and ignored cells.

These run in the lesson's kernel. Each parameter is the notebook's variable of that name.
"""

import inspect
import subprocess
import sys

import numpy as np
import torch

import decoding_lib as dl
from decoding_lib.models.watching import watching
from decoding_lib.strategies import bare


def lesson_00(each, model):
    assert (
        0.45
        < 1 - sum(c.prob for c in dl.peek(model, "AI enhances our learning").candidates[:10])
        < 0.55
    )
    assert abs(each.prod() - 0.126) < 1e-4


def lesson_01(DREAM, jobs, model, ranked, sample, share_with_tail, shares, texts):
    assert abs(shares["10,000 darts"] - list(jobs.values())).max() < 0.02
    assert 0.5e-4 < ranked[999] < 2e-4
    one = dl.run(sample, model, DREAM, max_new_tokens=24, seed=1)
    assert [model.label(s.token) for s in one.steps if s.rank > 1000][:2] == ["␣mock", "␣Zelda"]
    assert share_with_tail(texts, 1000) > 0.5


def lesson_02(first_repeat, greedy_search, model, probs, prompts, starts):
    assert [probs[i] for i in starts] == sorted(probs[i] for i in starts)
    assert all(
        first_repeat(r.token_ids, 5) for r in dl.run_many(greedy_search, model, prompts, 100)
    )


def lesson_03(
    cat, human, machine, model, narrowest_width, searches, simple_beam_search, trap, tree
):
    best = [steps[-1].live[0].logprob for steps in searches]
    assert abs(best[2] - best[3]) < 0.01 and best[4] > best[3] + 1
    assert min(s.prob for s in human.steps) < min(s.prob for s in machine.steps) / 10
    leaders = [
        s.live[0].tokens[0]
        for s in simple_beam_search(model, model.encode("My favorite color is"), 3, 4)
    ]
    assert [model.label(leaders[i]) for i in (0, -1)] == ["␣the", "␣blue"]
    assert [
        narrowest_width(t, t.encode(p), n)
        for t, p, n in [(tree, "The", 2), (cat, "Yesterday", 3), (trap, "Go", 3)]
    ] == [2, 1, 1]


def lesson_04(entropy, model, rows, sample_at, SKY, tipping_point, ts):
    assert 8.5 < entropy(rows[SKY]) < 9.5 and entropy(rows["Thank you very"]) < 0.2
    assert sorted(step.rank for step in sample_at(100).steps)[12] > 5000
    name, thanks = (
        tipping_point(model.logits([model.encode(t)])[0], ts)
        for t in ["My name is", "Thank you very"]
    )
    assert name < 0.5 and thanks > 1.5


def lesson_05(k_for_mass, model, panels, result, texts):
    assert 0.11 < 1 - [*panels.values()][1].candidates[0].final < 0.14
    masses = [step.kept_mass for step in result.steps]
    assert 0.14 < min(masses) < 0.19 and max(masses) > 0.9
    needed = [k_for_mass(model.logits([model.encode(t)])[0].softmax(-1), 0.9) for t in texts]
    assert min(needed) == 1 and 2800 < max(needed) < 3200


def lesson_06(narrow, wide):
    sizes = [step.kept_count for step in wide.steps]
    assert sizes[1] == 1 and sizes[4] > 100 and 500 < max(sizes) < 1000
    assert sorted(step.kept_count for step in narrow.steps)[15] == 1


def lesson_07(search, first_switch, gpt2, looping, model, similarities, varied, vectors_of):
    near_copies = [
        int((similarities(vectors_of(r)).triu(1) > 0.95).sum()) for r in (looping, varied)
    ]
    assert near_copies[0] > 5 * near_copies[1]

    def overturned(each):
        steps = dl.run(search, each, "My favorite color is", alpha=0, max_new_tokens=32).steps
        contests = [torch.tensor(step.notes["contest"]) for step in steps]
        return sum(first_switch(c[:, 1], c[:, 2], [0.6]) is not None for c in contests)

    assert overturned(model) > overturned(gpt2) > 0


def lesson_08(gaps, lost, scores, win_rate):
    surprise, diversity = gaps["surprise"], gaps["diversity"]
    assert all(surprise[name][2] < -1 for name in ["greedy", "beam 4", "contrastive"])
    assert all(each["random"][1] < 0 < each["random"][2] for each in gaps.values())
    assert all(surprise["contrastive"][0] < surprise[name][0] < 0 for name in lost)
    assert diversity["greedy"][2] < 0 > diversity["beam 4"][2]
    assert diversity["contrastive"][0] > -0.1
    assert all(abs(diversity[name][0]) < 0.15 for name in lost)
    assert [high < 0 for _, _, high in lost.values()] == [True, False, False]
    assert min(lost, key=lost.get) == "temperature 0.7"
    wins = {
        name: win_rate(each["diversity"], scores["greedy"]["diversity"])
        for name, each in scores.items()
    }
    assert all(
        wins[name] > max(0.5, wins["beam 4"]) for name in [*lost, "random", "contrastive"]
    )


def lesson_09(COLOR, cuts, DOOR, hot, model):
    by_top_p, by_min_p, _ = (
        dl.peek(model, DOOR, [hot, cut]).kept_count for cut in cuts.values()
    )
    assert by_top_p > 2000 and by_min_p < 200
    assert 13 < model.logits([model.encode(COLOR)]).max() < 15


def lesson_10(acceptance, p, shares, speed_up):
    assert abs(shares[1] - p.numpy()).max() < 0.015
    assert all(rates[0] > rates[-1] or rates[0] == 0 for rates in acceptance.values())
    assert (
        acceptance["smaller model, fresh text"][0] > acceptance["prompt lookup, fresh text"][0]
    )
    assert round(max(speed_up(0.7, n, 0.6) for n in range(20)), 2) == 1.06


def lesson_11(choices, city_mask, fair_shares, first, model, prompt, texts):
    assert 0.6 < texts.count("New Delhi") / 1000 < 0.72
    assert [model.label(s.token) for s in first.steps if s.kept_mass < 0.5] == ['{"', "cat"]
    assert (
        dl.next_tokens(model, prompt, [city_mask])["␣New"]
        > 0.5
        > fair_shares(model, prompt, choices)[0]
    )


def lesson_12(gains, measured, n):
    checked = measured["checker"]
    assert checked == sorted(checked) and checked[-1] < 0.9 and n <= 16
    assert gains["checker"][1] > 0.2
    assert gains["likelihood"][1] < 0 < gains["likelihood"][0]
    assert gains["vote"][1] < 0 < gains["vote"][2]


def lesson_13(network, tokenizer, TEXTS, yours, likeliest):
    """The saved file gives transformers' tokens, with our library out of reach."""
    program = f"""
import sys; sys.modules["decoding_lib"] = None
from my_decoder import generate, likeliest, stream
from transformers import AutoModelForCausalLM, AutoTokenizer
network = AutoModelForCausalLM.from_pretrained({network.name_or_path!r}, dtype="float32")
tokenizer = AutoTokenizer.from_pretrained(network.name_or_path)
steps = generate(network, tokenizer({TEXTS}).input_ids, likeliest, 12, 50256)
assert [list(row) for row in zip(*steps)] == {yours}
assert "".join(stream(tokenizer, tokenizer.encode("a b. c"), ". ")) == "a b"
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    prompts = tokenizer(TEXTS).input_ids
    for withheld in ["attention_mask", "position_ids"]:
        with watching(network, [withheld]):
            rows = [*map(list, zip(*bare.generate(network, prompts, likeliest, 12, 50256)))]
        assert rows[0] == yours[0] and rows[1:] != yours[1:]


def lesson_14(gains, spread, scores, sentences_needed):
    assert len(scores["greedy"]) == 48 and round(np.mean(scores["greedy"])) == 65
    assert all(gains[name][2] < -5 for name in ["random", "top-p 0.9"])
    assert all(gains[name][1] < 0 < gains[name][2] for name in ["beam 4", "MBR of 8, T = 0.7"])
    assert gains["beam 4"][0] > 0 and 150 < sentences_needed(1, spread) < 250
    for name in ["random", "top-p 0.9"]:  # a handful for an even chance, so 30 will do
        assert (
            sentences_needed(
                gains[name][0], np.std(np.subtract(scores[name], scores["greedy"]))
            )
            <= 12
        )


def check_claims(number, variables):
    claims = globals()[f"lesson_{number}"]
    claims(*(variables[name] for name in inspect.signature(claims).parameters))
