"""`check`: compare a learner's function with the solution, and say what is likely wrong."""

import ast
import inspect
import textwrap
from dataclasses import dataclass, field, replace
from html import escape
from typing import Any

from decoding_lib.exercises.attempt import Attempt, TooSlow, attempt, learners_line
from decoding_lib.exercises.diagnosis import hint_for
from decoding_lib.exercises.exercise import Case, Exercise, all_exercises
from decoding_lib.exercises.showing import hidden_difference, show, show_case, show_printed
from decoding_lib.exercises.source import Function
from decoding_lib.language import later, tr
from decoding_lib.markup.blocks import block, grid, note
from decoding_lib.markup.palette import FAINT, FINISHED, PENALTY

TITLES = {
    "not attempted": later("Not attempted."),
    "passed": later("Passed."),
    "crashed": later("Crashed."),
    "wrong": later("Wrong."),
}


@dataclass(frozen=True, repr=False)
class Verdict:
    status: str  # a key of TITLES
    message: str
    details: dict[str, str] = field(default_factory=dict)
    hint: str = ""
    running: str = ""  # after a Build step: whose code the lesson runs from here on

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @property
    def last_lines(self) -> list[str]:
        return [
            line
            for line in (self.hint and tr("Hint: {hint}", hint=self.hint), self.running)
            if line
        ]

    def __repr__(self) -> str:
        details = [f"{name}: {text}" for name, text in self.details.items()]
        return "\n".join(
            [f"{tr(TITLES[self.status])} {self.message}", *details, *self.last_lines]
        )

    def _repr_html_(self) -> str:
        colour = {"passed": FINISHED, "not attempted": FAINT}.get(self.status, PENALTY)
        html = note(f"{tr(TITLES[self.status])} {self.message}", colour)
        if self.details:
            code = "font-family:monospace;white-space:pre-wrap;min-width:110px"
            cells = [block(escape(text), code) for text in self.details.values()]
            html += grid(list(self.details), [cells])
        return html + "".join(map(note, self.last_lines))


def check(function: Function) -> Verdict:
    """Try a function on its exercise's cases, and say what was found. It never raises."""
    if isinstance(verdict := getattr(function, "verdict", None), Verdict):
        return verdict  # yours_or_ours has had it judged
    name = getattr(function, "__name__", "")
    if not (exercise := all_exercises().get(name)):
        return Verdict(
            "not attempted", tr("Pass the function itself, under the exercise's name for it.")
        )
    advice = tr(
        "For the cells below to run it safely, put {name} = yours_or_ours({name}) first.",
        name=name,
    )
    return replace(judge(function, exercise), running=advice if exercise.usable else "")


def judge(function: Function, exercise: Exercise) -> Verdict:
    if exercise.find_the_bug and body(function) == body(exercise.bug):
        return Verdict(
            "not attempted", tr("This is still the faulty code. Edit it, then run the cell.")
        )
    attempts = []
    for case in exercise.cases:
        attempts.append(tried := attempt(function, exercise, case))
        if isinstance(tried.error, NotImplementedError) and len(attempts) == 1:
            return Verdict(
                "not attempted", tr("Replace the `raise` with your code, then run the cell.")
            )
        if tried.error is not None:
            return crashed(function, exercise, case, attempts)
    for case, tried in zip(exercise.cases, attempts):
        if tried.changed_input:
            hint = tr("The caller still needs it. Copy it, with .clone() or list(), first.")
            return Verdict(
                "wrong", tr("It changed its input."), details_of(exercise, case, tried), hint
            )
        if not exercise.is_right(tried.value, case):
            expected = tr("One right answer") if exercise.accepts else tr("Expected")
            right = exercise.expected(case)
            values = {expected: show(right, case), tr("Yours"): show(tried.value, case)}
            values |= hidden_difference(right, tried.value)
            observed = tr(exercise.observed, calls=exercise.calls)
            message = " ".join([tr("This is the first case that fails."), observed]).strip()
            details = details_of(exercise, case, tried) | values
            return Verdict(
                "wrong", message, details, tr(hint_for(function, exercise, attempts))
            )
    for case, tried in zip(exercise.small_cases, attempts):
        if repr((again := attempt(function, exercise, case)).value) != repr(tried.value):
            values = {tr("First"): show(tried.value, case), tr("Then"): show(again.value, case)}
            hint = tr(
                "The same input must give the same answer. Does it ignore the seed or `rng`?"
            )
            details = details_of(exercise, case, tried) | values
            return Verdict("wrong", tr("It gave two different answers."), details, hint)
    return Verdict("passed", tr("All {count} cases are right.", count=len(attempts)))


def crashed(
    function: Function, exercise: Exercise, case: Case, attempts: list[Attempt]
) -> Verdict:
    error: Any = attempts[-1].error
    line = learners_line(function, error)
    details = ({tr("At"): line} if line else {}) | details_of(exercise, case, attempts[-1])
    if isinstance(error, TooSlow | MemoryError):
        return Verdict(
            "crashed", tr("It had to be stopped. Is there a loop that never ends?"), details
        )
    what = f"{type(error).__name__}: {str(error)[:300]}"
    return Verdict("crashed", what, details, tr(hint_for(function, exercise, attempts)))


def details_of(exercise: Exercise, case: Case, tried: Attempt) -> dict[str, str]:
    printed = {tr("It printed"): show_printed(tried.printed)} if tried.printed else {}
    return {tr("Input"): show_case(exercise, case)} | printed


def body(function: Function | str) -> list[str] | None:
    """A function's statements, without its name, comments and layout."""
    try:
        source = function if isinstance(function, str) else inspect.getsource(function)
        definition: Any = ast.parse(textwrap.dedent(source)).body[0]
        return [ast.dump(statement) for statement in definition.body]
    except (OSError, TypeError, SyntaxError, AttributeError):
        return None
