import functools
import re
import sys
from importlib import import_module

import numpy as np
import pytest

from decoding_lib.exercises import check
from decoding_lib.exercises.exercise import Exercise, all_exercises
from decoding_lib.exercises.source import edited, plain_source
from tests import other_answers
from tests.helpers import ROOT, their_ids

EXERCISES = all_exercises()
SOURCES = {
    path.name[:2]: path.read_text(encoding="utf-8")
    for path in (ROOT / "notebooks/src").glob("*.py")
}


def named(name, function):
    answer = functools.partial(function)
    answer.__name__ = name
    return answer


@pytest.mark.parametrize("name", EXERCISES)
def test_right_answers_pass(name):
    assert check(EXERCISES[name].solution).passed
    verdict = check(getattr(other_answers, name))
    assert verdict.passed, verdict


@pytest.mark.parametrize("name", EXERCISES)
@pytest.mark.slow
def test_each_known_mistake_gets_its_own_hint(name):
    exercise = EXERCISES[name]
    assert exercise.mistakes and exercise.hint
    for hint, source in exercise.mistakes.items():
        verdict = check(exercise.define(source))
        assert not verdict.passed and verdict.hint == hint, source


@pytest.mark.parametrize("lesson", sorted(SOURCES))
def test_each_lesson_has_its_exercises_and_they_start_unattempted(lesson):
    names = re.findall(r"^(?:\w+ = )?check\((\w+)\)", SOURCES[lesson], re.M)
    module = import_module(f"decoding_lib.exercises.lesson_{lesson}")
    own = [each for each in vars(module).values() if isinstance(each, Exercise)]
    assert names == [each.solution.__name__ for each in own]
    builds = [each.solution.__name__ for each in own if each.usable]
    assert builds == re.findall(r"= yours_or_ours\((\w+)\)", SOURCES[lesson])
    assert bool(builds) == (lesson != "08")
    built = next((ROOT / "notebooks").glob(f"{lesson}_*.ipynb")).read_text(encoding="utf-8")
    assert built.count('"Not attempted. ') == len(names)
    assert all(f"{{{{solution {name}}}}}" in SOURCES[lesson] for name in names)


def test_a_crash_names_the_learners_line():
    def nucleus(probs, p):
        print("looking")
        return probs[99]

    verdict = check(nucleus)
    assert verdict.status == "crashed" and "IndexError" in verdict.message
    assert verdict.details["At"].endswith("return probs[99]")
    assert verdict.details["It printed"] == "looking"


def test_a_wrong_answer_shows_the_smallest_failing_input():
    verdict = check(named("nucleus", lambda probs, p: [0]))
    assert verdict.details == {
        "Input": "probs = [0.25, 0.75]\np = 0.75",
        "One right answer": "[1]",
        "Yours": "[0]",
    }


def endless(*_):
    while True:
        try:  # noqa: SIM105
            print("again")
        except Exception:
            pass


class Unprintable:
    def __repr__(self):
        raise RuntimeError

    def __eq__(self, other):
        raise RuntimeError


@pytest.mark.parametrize(
    "answer",
    [
        endless,
        lambda *_: sys.exit(),
        lambda: 1,
        lambda *_: None,
        lambda *_: "<b>",
        lambda *_: [],
        lambda *_: [[1, 2], [3]],
        lambda *_: 10**400,
        lambda *_: {1: 2},
        lambda *_: np.zeros((2, 2)),
        lambda *_: Unprintable(),
        lambda *_: (i for i in __import__("itertools").count()),
    ],
)
@pytest.mark.slow
def test_check_never_raises(answer, monkeypatch):
    monkeypatch.setattr("decoding_lib.exercises.attempt.SECONDS", 0)
    monkeypatch.setattr("decoding_lib.exercises.attempt.INSTRUCTIONS", 1000)
    for name in EXERCISES:
        verdict = check(named(name, answer))
        assert verdict.status in ("wrong", "crashed")
        assert "<b>" not in verdict._repr_html_()


def test_things_that_are_not_answers():
    assert {check(thing).status for thing in [None, 3, print, lambda: 1]} == {"not attempted"}


def test_changing_the_input_or_ignoring_the_seed_is_wrong():
    def apply_mask(logits, allowed):
        return logits.masked_fill_(~allowed, -np.inf)

    def draw_many(probs, n, seed):
        return np.random.default_rng().choice(len(probs), n, p=probs)

    assert ".clone()" in check(apply_mask).hint
    assert "seed" in check(draw_many).hint


@pytest.mark.parametrize(
    "loop",
    ["while True: pass", "while True:\n  try:\n   while True: p += 1\n  except: pass"],
)
def test_an_endless_loop_is_stopped(loop, monkeypatch):
    monkeypatch.setattr("decoding_lib.exercises.attempt.SECONDS", 0)
    verdict = check(EXERCISES["nucleus"].define(f"def nucleus(probs, p):\n {loop}"))
    assert "never ends" in verdict.message


@pytest.mark.parametrize("name", ["nucleus", "best_pair", "draw"])
def test_a_verdict_does_not_depend_on_the_machines_speed(name, monkeypatch):
    monkeypatch.setattr("decoding_lib.exercises.attempt.SECONDS", 0)
    assert check(getattr(other_answers, name)).passed


def verdict_on(source):
    name = re.findall(r"^def (\w+)", source, re.M)[-1]
    return check(EXERCISES[name].define(source))


STOP_AT_END = "\n        if token == network.config.eos_token_id: break"


def solution_with(name, *edit):
    return edited(plain_source(EXERCISES[name].solution), list(edit))


@pytest.mark.parametrize(
    "source",
    [
        solution_with("draw_many", "default_rng(seed)", "default_rng(0)"),
        "def draw_many(probs, n, seed): "
        "return np.searchsorted(np.cumsum(probs), (np.arange(n) + 0.5) / n)",
        solution_with("best_pair", "range(model.vocab_size)", "first.topk(2).indices.tolist()"),
        solution_with("best_pair", "range(model.vocab_size)", "first.topk(3).indices.tolist()"),
        solution_with("temperature", "logits / t", "logits / max(t, 0.05)"),
        "def temperature(logits, t): return logits / max(t, 0.01)",
        "def temperature(logits, t): return (logits / max(t, 1e-9)).exp().log()",
        solution_with("top_k", "logits < cut", "logits == logits.min()"),
        solution_with(
            "nucleus",
            "sorted(range(len(probs)), key=lambda i: -probs[i])",
            "map(probs.index, sorted(probs)[::-1])",
        ),
        "def top_p(x, p):\n q, i = x.softmax(0).sort(descending=True)\n"
        " return x.index_fill(0, i[int((q.cumsum(0) <= p).sum()) + 1 :], -torch.inf)",
        "def count_both_orders(logits, k, p): return k - 1, k",
        solution_with("top_k", "logits < cut", "(logits < cut) | (logits == 0)"),
        solution_with(
            "first_repeat",
            "tuple(tokens[start : start + n])",
            '"".join(map(str, tokens[start : start + n]))',
        ),
        solution_with("best_extensions", "total > -torch.inf", "total > -100"),
        solution_with("nucleus", "mass >= p", "mass >= p > 0"),
        solution_with("by_vote", "texts.count", '" ".join(texts).count'),
        solution_with("count_both_orders", "top_k(top_p(logits, p), k)", "top_k(logits, k)"),
        solution_with("count_both_orders", "top_k(top_p(logits, p), k)", "top_p(logits, p)"),
        solution_with("penalise", "> 0", "> 1"),
        solution_with("fair_shares", "choice)", "choice + list(model.end_ids))"),
        "def by_vote(samples): "
        "return max(samples, key=lambda a: sum(a.text.lower() == b.text.lower() for b in samples))",
        solution_with("safe_text", "range(len(text))", "range(1, len(text))"),
        solution_with("narrowest_width", "!= best", "!= best and width < model.vocab_size"),
        solution_with("sentences_needed", "int(level) + 1", "min(int(level) + 1, 10_000)"),
        "def temperature(logits, t): return logits / max(t, 1e-5)",
        solution_with("k_for_mass", ".values", ".values[:1000]"),
        solution_with("has_words", "text.lower()", 'text.lower().replace(",", "")'),
        solution_with(
            "generate",
            "torch.tensor(tokens)",
            "torch.tensor([t if t == end_id else choose(r) for r, t in zip(logits, tokens)])",
        ),
        solution_with("safe_text", "range(len(text))", "[text.find(stop[0], 1 - len(stop))]"),
        solution_with("cached_greedy", "unread = [token]", "unread = [token]" + STOP_AT_END),
        solution_with("temperature", "logits / t", "logits.softmax(-1).log() / t"),
        "def temperature(x, t): "
        "return x / t if t else (y := x * (x == x.max())).masked_fill(y == 0, -torch.inf)",
        "def share_with_tail(texts, cutoff): "
        "return len({tuple(t) for t in texts if max(t) > cutoff}) / len(texts)",
        solution_with(
            "by_checker",
            "by_likelihood(good or samples)",
            "max(good or samples, key=lambda s: s.mean_logprob / len(s.text))",
        ),
        "def apply_mask(logits, allowed): "
        "return (x := logits * allowed).masked_fill(x == 0, -torch.inf)",
        solution_with(
            "has_words",
            're.findall(r"[a-z]+", text.lower())',
            '[w.strip(".,") for w in text.lower().split()]',
        ),
        solution_with("set_aside", "len(beam[0])", "max(1, len(beam[0]) - 1)"),
        solution_with("best_extensions", "total > -torch.inf", "0 > total > -torch.inf"),
        "def perplexity_of(probs): return np.prod(probs) ** (-1 / len(probs))",
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_plausible_wrong_answers_are_refused(source):
    assert verdict_on(source).status == "wrong"


SOFTMAX = re.compile(r"\.(log_)?softmax\(-1\)")


@pytest.mark.parametrize("slip", ["", ".exp()"])
@pytest.mark.parametrize(
    "name",
    [
        name
        for name, each in EXERCISES.items()
        if SOFTMAX.search(source := plain_source(each.solution)) and "logits" in source
    ],
)
@pytest.mark.slow
def test_a_missing_softmax_is_recognised(name, slip):
    verdict = verdict_on(SOFTMAX.sub(slip, plain_source(EXERCISES[name].solution)))
    assert not verdict.passed and "softmax" in verdict.hint, verdict


def test_none_may_be_an_answer():
    assert "returns nothing" in verdict_on("def first_repeat(tokens, n): tokens[:n]").hint
    assert "remember" in verdict_on(solution_with("first_repeat", "seen.add(run)", "pass")).hint


@pytest.mark.slow
def test_a_right_answer_through_the_library_passes_on_the_slowest_machine(monkeypatch):
    monkeypatch.setattr("decoding_lib.exercises.attempt.SECONDS", 0)
    assert verdict_on("""
import decoding_lib as dl
def best_pair(model, prompt):
    pairs = [[a, b] for a in range(model.vocab_size) for b in range(model.vocab_size)]
    return max(pairs, key=lambda pair: dl.replay(model, prompt, pair).logprob)""").passed


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")
def test_a_list_that_never_ends_is_stopped(monkeypatch):
    monkeypatch.setattr("decoding_lib.exercises.attempt.BYTES", 2**27)
    source = "from itertools import cycle\ndef nucleus(probs, p): return list(cycle([1]))"
    assert "never ends" in verdict_on(source).message


def test_a_verdict_is_short_and_uses_a_toys_words():
    verdict = verdict_on(
        "def best_pair(model, prompt):\n for i in range(75): print(i)\n return [0, 0]"
    )
    assert verdict.details["It printed"] == "0\n1\n2\n3\n... and 71 more lines"
    assert (
        verdict.details["Expected"].endswith("(dog has)")
        and "(The)" in verdict.details["Input"]
    )


def test_what_check_expects_of_generate_is_transformers_tokens():
    exercise = EXERCISES["generate"]
    cases = [case for case in exercise.cases if case[2].__doc__.endswith("likeliest token")]
    assert any(len(prompts) > 1 for _, prompts, *_ in cases)
    for case in cases:
        network, prompts, _, limit, end_id = case
        settings = {"max_new_tokens": limit, "eos_token_id": end_id, "pad_token_id": end_id}
        for prompt, ours in zip(prompts, zip(*exercise.expected(case)[0])):
            (theirs,) = their_ids(network, prompt, **settings)
            assert list(ours) == theirs + [end_id] * (len(ours) - len(theirs))
