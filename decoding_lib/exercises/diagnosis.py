"""Which mistake an answer behaves like. It must do so on every case, or none is named."""

import copy
import dis
import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor

from decoding_lib.exercises.answers import as_logits, is_row, same_logits
from decoding_lib.exercises.attempt import Attempt, attempt
from decoding_lib.exercises.exercise import Case, Exercise
from decoding_lib.exercises.source import Function, plain_source
from decoding_lib.language import later
from decoding_lib.models import TableModel

NO_SOFTMAX = later(
    "It would be right if the logits were probabilities, but they are raw scores. "
    "Apply softmax(-1) wherever you need probabilities."
)
NOT_NORMALISED = later(
    "It would be right if the logits were log-probabilities, but each row is shifted by its own "
    "amount, often near -100. Use softmax(-1) for probabilities, or log_softmax(-1) for their logs."
)


def hint_for(function: Function, exercise: Exercise, attempts: list[Attempt]) -> str:
    crashed = attempts[-1].error is not None
    if not crashed and all(each.value is None for each in attempts) and never_returns(function):
        return later(
            "Your function returns nothing. Does it end with `return`, or have a `yield`?"
        )
    for hint, source in exercise.mistakes.items():
        if behaves_like(exercise.define(source), function, exercise, attempts):
            return hint
    needs_softmax = "softmax(" in plain_source(exercise.solution)
    for hint, change in [(NO_SOFTMAX, Tensor.softmax), (NOT_NORMALISED, Tensor.log_softmax)]:
        if needs_softmax and all(
            right_given(change, function, exercise, case) for case in exercise.cases
        ):
            return hint
    return "" if crashed else exercise.hint


def never_returns(function: Function) -> bool:
    """Going by its code: None may also be its answer to every case."""
    with suppress(TypeError):
        code = list(dis.get_instructions(function))
        returned = [
            now if "CONST" in now.opname else before
            for before, now in zip(code, code[1:])
            if "RETURN" in now.opname
        ]
        return all(
            "CONST" in each.opname and each.argval is None for each in returned
        ) and not inspect.isgeneratorfunction(function)
    return False


def behaves_like(
    wrong: Function, function: Function, exercise: Exercise, attempts: list[Attempt]
) -> bool:
    for i, case in enumerate(exercise.cases):
        ours = attempts[i] if i < len(attempts) else attempt(function, exercise, case)
        other = attempt(wrong, exercise, case)
        same = repr(ours.value) == repr(other.value) and type(ours.error) is type(other.error)
        if not same and (other.value is None or not exercise.same(ours.value, other.value)):
            return False
    return True


def right_given(
    change: Callable[..., Tensor], function: Function, exercise: Exercise, case: Case
) -> bool:
    """Is the answer right if each row of logits is put through `change` before it gets them?"""

    def changed(name: str, value: Any) -> Any:
        if isinstance(value, TableModel):
            model = copy.copy(value)
            vars(model)["_row"] = lambda tokens: change(value._row(tokens), -1)
            return model
        return change(value, -1) if name == "logits" else value

    names = inspect.signature(exercise.solution).parameters
    tried = attempt(function, exercise, tuple(map(changed, names, case)))
    answer, gives_logits = (
        tried.value,
        exercise.usable is as_logits or exercise.same is same_logits,
    )
    if change is Tensor.softmax and gives_logits and is_row(answer, case[0]):
        answer = torch.tensor(answer).clamp(min=0).log().tolist()  # back to logits
    return tried.error is None and exercise.is_right(answer, case)
