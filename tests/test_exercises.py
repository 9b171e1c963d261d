import functools
import re
import sys
from importlib import import_module

import numpy as np
import pytest

from decoding_lib.exercises import check
from decoding_lib.exercises.exercise import Exercise, all_exercises
from tests import other_answers
from tests.helpers import ROOT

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
def test_each_known_mistake_gets_its_own_hint(name):
    exercise = EXERCISES[name]
    assert exercise.mistakes and exercise.hint
    for hint, source in exercise.mistakes.items():
        verdict = check(exercise.define(source))
        assert (verdict.status, verdict.hint) == ("wrong", hint), source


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
    assert verdict.details["It printed"] == "looking\n"


def test_a_wrong_answer_shows_the_smallest_failing_input():
    verdict = check(named("nucleus", lambda probs, p: [0]))
    assert verdict.details == {
        "Input": "probs = [0.25, 0.75]\np = 0.75",
        "Expected": "[1]",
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

    assert "changed its input" in check(apply_mask).message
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
