"""What an exercise is."""

import tomllib
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from inspect import unwrap
from pkgutil import iter_modules
from typing import Any

import numpy as np
import torch

from decoding_lib.exercises.answers import close, plain
from decoding_lib.exercises.source import Function, edited, plain_source
from decoding_lib.paths import DATA

Case = tuple[Any, ...]  # a function's arguments


def call(function: Function, *case: Any) -> Any:
    return function(*case)


@dataclass(frozen=True)
class Exercise:
    solution: Function  # its name is the exercise's name
    # Smallest first, for a message that can be read. Those that are slow to make come when called.
    small: list[Case] | Callable[[], list[Case]]
    random_case: Callable[[np.random.Generator], Case]  # one that looks like real use
    generated: int = 60  # how many of those
    find_the_bug: bool = False  # the learner starts from its first mistake in hints.toml
    builds_on: tuple[Function, ...] = ()  # other functions that a mistake may be in
    same: Callable[[Any, Any], bool] = close
    # Where many answers are right: accepts(answer, *case) decides, not the solution's answer.
    accepts: Callable[..., bool] | None = None
    observe: Function = call  # what to judge, if not the value of one call
    observed: str = ""  # that, in words
    calls: int = 1  # how many it makes, for those words
    # A Build step has usable(value, *case): the value as later cells need it, or an error.
    usable: Function | None = None

    @cached_property
    def small_cases(self) -> list[Case]:
        return self.small() if callable(self.small) else self.small

    @cached_property
    def cases(self) -> list[Case]:
        rng = np.random.default_rng(0)
        return self.small_cases + [self.random_case(rng) for _ in range(self.generated)]

    @property
    def hint(self) -> str:
        return hints()[self.solution.__name__]["otherwise"]

    @cached_property
    def mistakes(self) -> dict[str, str]:
        """{hint: the source of the solution with that mistake in it}"""
        source = "\n".join(map(plain_source, [*self.builds_on, self.solution]))
        known = hints()[self.solution.__name__].items()
        return {hint: edited(source, edit) for hint, edit in known if hint != "otherwise"}

    @property
    def bug(self) -> str:
        return next(iter(self.mistakes.values()))

    def define(self, source: str) -> Function:
        """Run the source of another version of the solution, and return that function."""
        names = {"np": np, "torch": torch} | unwrap(self.solution).__globals__
        exec(source, names)
        return names[self.solution.__name__]

    def expected(self, case: Case) -> Any:
        return plain(self.observe(self.solution, *deepcopy(case)))

    def is_right(self, answer: Any, case: Case) -> bool:
        if self.accepts:
            return self.accepts(answer, *case)
        return self.same(answer, self.expected(case))


@cache
def hints() -> dict[str, Any]:
    return tomllib.loads((DATA / "hints.toml").read_text(encoding="utf-8"))


@cache
def all_exercises() -> dict[str, Exercise]:
    package = import_module("decoding_lib.exercises")
    names = (found.name for found in iter_modules(package.__path__))
    lessons = [
        import_module(f"{package.__name__}.{n}") for n in names if n.startswith("lesson_")
    ]
    things = (thing for lesson in lessons for thing in vars(lesson).values())
    return {each.solution.__name__: each for each in things if isinstance(each, Exercise)}
