"""`yours_or_ours`: run the lesson on the learner's function, and on the course's if that fails."""

import copy
import inspect
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from functools import lru_cache, wraps
from itertools import islice
from types import FunctionType
from typing import Any

from IPython import get_ipython
from IPython.display import display
from torch import Tensor

from decoding_lib.engine.filtering import checked
from decoding_lib.exercises.attempt import CHECKING, learners_line
from decoding_lib.exercises.checker import judge
from decoding_lib.exercises.exercise import all_exercises
from decoding_lib.exercises.source import Function
from decoding_lib.language import later, tr
from decoding_lib.markup.blocks import Html, note
from decoding_lib.markup.palette import PENALTY

# By the verdict's status: whose code it is, as in "Running ...".
WHOSE = {
    "passed": later("your {name}"),
    "wrong": later(
        "your {name}, which has not passed its check, so expect other results than the text's"
    ),
    "crashed": later("the course's {name}, as long as yours crashes"),
    "not attempted": later("the course's {name}, until you write yours"),
}
INSIDE_YOURS = ContextVar("inside yours", default=False)
LISTENER: ContextVar[dict[str, str] | None] = ContextVar("listener", default=None)


@contextmanager
def noting_authors(notes: dict[str, str]) -> Iterator[None]:
    """Gather a line about each Build step that runs: whose code it is, or how that failed."""
    token = LISTENER.set(notes)
    try:
        yield
    finally:
        LISTENER.reset(token)


def yours_or_ours(function: Function) -> Function:
    """A stand-in for a Build step's function. Where that fails, the course's takes the call."""
    yours = getattr(function, "yours", function)
    name = getattr(yours, "__name__", "")
    exercise = all_exercises().get(name)
    if not exercise or not (usable := exercise.usable):
        raise ValueError(
            tr("Pass the Build step's function, under the name that the lesson gave it.")
        )
    verdict, solution = judge(yours, exercise), inspect.unwrap(exercise.solution)
    whose, parameters = tr(WHOSE[verdict.status], name=name), inspect.signature(solution)

    def ours(*given: Any) -> Any:
        # It builds on the notebook's earlier Build steps, as the learner's version would.
        notebook = getattr(yours, "__globals__", {})
        built = {*solution.__code__.co_names} & {*all_exercises()} & {*notebook}
        names = solution.__globals__ | {each: notebook[each] for each in built}
        return FunctionType(solution.__code__, names)(*given)

    def one_value(*given: Any) -> Any:
        inside = INSIDE_YOURS.set(True)
        try:
            return usable(yours(*copies(given)), *given)
        except Exception as error:
            failure = error
        finally:
            INSIDE_YOURS.reset(inside)
        value = ours(*given)  # if this raises too, the input was at fault
        with suppress(ValueError):  # likewise if nothing better can be done with it
            usable(value, *given)
            report_failure(yours, failure)
        return value

    def stream(*given: Any) -> Iterator[Any]:
        count = 0
        try:
            for item in yours(*copies(given)):
                yield usable(item, *given)
                count += 1
            if count:
                return
            raise ValueError(tr("It yielded nothing."))
        except Exception as error:
            failure = error
        for item in islice(ours(*given), count, None):
            report_failure(yours, failure)
            yield item

    @wraps(solution)
    def stand_in(*args: Any, **kwargs: Any) -> Any:
        given = parameters.bind(*args, **kwargs).args
        if CHECKING.get():  # one step's mistake must not fail the step that builds on it
            return (yours if verdict.passed else solution)(*given)
        if (notes := LISTENER.get()) is not None:
            notes.setdefault(name, tr("Running {whose}.", whose=whose))
        if verdict.status not in ("passed", "wrong"):
            return ours(*given)
        if INSIDE_YOURS.get():  # their later step expects its value as they returned it
            return yours(*given)
        return (stream if inspect.isgeneratorfunction(solution) else one_value)(*given)

    guarded: Any = stand_in if exercise.solution is solution else checked(stand_in)
    guarded.yours, guarded.verdict = (
        yours,
        replace(verdict, running=tr("The cells below run {whose}.", whose=whose)),
    )
    return guarded


def copies(given: tuple[Any, ...]) -> list[Any]:
    """A function that changes its input must not change the lesson's variables."""
    return [copy.deepcopy(each) if isinstance(each, list | Tensor) else each for each in given]


def report_failure(yours: Function, error: Any) -> None:
    line = learners_line(yours, error)
    text = tr(
        "Your {name} failed here, and the course's stood in wherever it did.",
        name=yours.__name__,
    )
    text += f" {type(error).__name__}: {str(error)[:300]}" + tr(
        "\nAt {line}", line=line
    ) * bool(line)
    if (notes := LISTENER.get()) is not None:
        notes[yours.__name__] = text
    elif not (told := told_in_cell(getattr(get_ipython(), "execution_count", 0))) & {yours}:
        told.add(yours)
        display(Html(note(text, PENALTY), text))


@lru_cache(maxsize=1)
def told_in_cell(number: int) -> set[Function]:
    """The functions whose failure the running cell has reported already."""
    return set()
