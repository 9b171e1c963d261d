"""A case and its answers as a learner should read them."""

import inspect
import reprlib
from typing import Any

import numpy as np

from decoding_lib.exercises.answers import close, is_row, plain
from decoding_lib.exercises.exercise import Case, Exercise
from decoding_lib.language import later, tr
from decoding_lib.models import TableModel

ITEMS = 12  # of a list


def show_case(exercise: Exercise, case: Case) -> str:
    names = inspect.signature(exercise.solution).parameters
    return "\n".join(f"{name} = {show(value, case)}" for name, value in zip(names, case))


def show_printed(text: str) -> str:
    lines = [line[:100] for line in text.splitlines()]
    return "\n".join(
        lines[:4]
        + [tr("... and {count:,} more lines", count=len(lines) - 4)] * (len(lines) > 4)
    )


def show(value: Any, case: Case = ()) -> str:
    """Where the case has a toy, token ids come with their words."""
    if isinstance(value, TableModel) and value.name == "random":
        return tr(
            "a random model with {size} tokens, and end_ids {ends}",
            size=value.vocab_size,
            ends=[*value.end_ids],
        )
    if isinstance(value, TableModel):
        rows = (f"  {text}: {row}" for text, row in value.table.items())
        return "\n".join([tr("a toy with these probabilities after each text"), *rows])
    if isinstance(value, np.random.Generator):
        return tr("a seeded generator")
    if callable(value):
        return (
            repr(value)
            if hasattr(value, "forward")
            else tr(value.__doc__ or later("a function"))
        )
    value = value if hasattr(value, "kind") else plain(value)
    if not isinstance(value, list):
        return (
            f"{value:.5g}"
            if isinstance(value, float)
            else repr(value)[:200]
            if isinstance(value, str)
            else reprlib.repr(value)
        )
    kind = getattr(value, "kind", list)
    items = ", ".join(
        [show(item, case) for item in value[:ITEMS]] + ["..."] * (len(value) > ITEMS)
    )
    if issubclass(kind, tuple):
        return f"{kind.__name__.removeprefix('tuple')}({items})"
    toy = next((x for x in case if isinstance(x, TableModel) and x.name != "random"), None)
    if toy and value and all(type(i) is int and 0 <= i < toy.vocab_size for i in value):
        return f"[{items}] ({' '.join(map(toy.label, value[:ITEMS]))})"
    return f"[{items}]"


def hidden_difference(right: Any, answer: Any) -> dict[str, str]:
    """Where two long rows first differ, if that is past what `show` shows."""
    if isinstance(right, list) and is_row(answer, right):
        place = next((i for i, pair in enumerate(zip(answer, right)) if not close(*pair)), 0)
        if place >= ITEMS:
            return {
                tr("At position {place}", place=place): tr(
                    "{right}; yours {yours}",
                    right=show(right[place]),
                    yours=show(answer[place]),
                )
            }
    return {}
