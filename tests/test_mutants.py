"""Each checker against faulty versions of its solution, made mechanically.

`pytest tests/test_mutants.py -s` prints the counts. Mutation libraries rewrite a project's files
and run its tests, where we need the variants of one function, so the rules are written out here.
"""

import ast
import copy

import numpy as np
import pytest

from decoding_lib.exercises import check
from decoding_lib.exercises.attempt import attempt
from decoding_lib.exercises.exercise import all_exercises
from decoding_lib.exercises.source import plain_source

EXERCISES = all_exercises()
TIMES_AS_MANY = 10  # cases as the checker has, from another seed
OPERATORS = [
    [ast.Add, ast.Sub, ast.Mult],
    [ast.Mult, ast.Div, ast.Pow],
    [ast.Lt, ast.LtE, ast.Gt, ast.GtE],
    [ast.Eq, ast.NotEq, ast.GtE],
    [ast.In, ast.NotIn],
    [ast.And, ast.Or],
    [ast.BitAnd, ast.BitOr],
]
NAMES = [
    ["max", "min"],
    ["amax", "amin", "mean"],
    ["argmax", "argmin"],
    ["all", "any"],
    ["softmax", "log_softmax"],
    ["minimum", "maximum"],
]


def others(item, groups):
    return {other for group in groups if item in group for other in group if other != item}


def variants(node, variables):
    """What could stand in this node's place, after one slip."""
    yield from (kind() for kind in sorted(others(type(node), OPERATORS), key=str))
    match node:
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value) | float(value)):
            yield from map(ast.Constant, sorted({value + 1, value - 1, 2 * value} - {value}))
        case ast.Name(id=name, ctx=ast.Load()):
            yield from map(ast.Name, sorted(others(name, [variables, *NAMES])))
        case ast.Attribute(value=owner, attr=name):
            yield from (ast.Attribute(owner, other) for other in sorted(others(name, NAMES)))
        case ast.UnaryOp(operand=inner) | ast.Subscript(value=inner, slice=ast.Slice()):
            yield inner
        case ast.Call(func=ast.Attribute(value=inner)) | ast.Call(args=[inner]):
            yield inner
        case ast.BinOp(left=left, right=right) | ast.BoolOp(values=[left, right]):
            yield from (left, right)
        case (
            ast.If() | ast.Assign() | ast.AugAssign() | ast.Break() | ast.Expr(value=ast.Call())
        ):
            yield ast.Pass()


class Swap(ast.NodeTransformer):
    """Puts the result of `change(node)` in place of the node with that number."""

    def __init__(self, number, change):
        self.number, self.change = number, change

    def visit(self, node):
        self.number -= 1
        return self.change(node) if self.number == -1 else self.generic_visit(node)


def mutants(source):
    tree = ast.parse(source)
    nodes = list(ast.walk(tree))
    variables = {n.arg for n in nodes if isinstance(n, ast.arg)}
    variables |= {
        n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
    }
    found = set()
    for number in range(len(nodes)):
        options = []
        Swap(number, lambda n, out=options: out.extend(variants(n, variables)) or n).visit(tree)
        for option in options:
            found.add(
                ast.unparse(Swap(number, lambda _, new=option: new).visit(copy.deepcopy(tree)))
            )
    return sorted(found - {ast.unparse(tree)})


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", EXERCISES)
def test_every_mutant_that_differs_is_caught(name, monkeypatch):
    monkeypatch.setattr("decoding_lib.exercises.attempt.SECONDS", 0)
    monkeypatch.setattr("decoding_lib.exercises.attempt.INSTRUCTIONS", 100_000)
    monkeypatch.setattr("decoding_lib.exercises.checker.hint_for", lambda *_: "")
    exercise, rng = EXERCISES[name], np.random.default_rng(1)
    more = [exercise.random_case(rng) for _ in range(TIMES_AS_MANY * exercise.generated)]

    def differs(function, cases):
        tries = ((attempt(function, exercise, case), case) for case in cases)
        return any(
            t.error or t.changed_input or not exercise.is_right(t.value, case)
            for t, case in tries
        )

    made = {
        source: exercise.define(source) for source in mutants(plain_source(exercise.solution))
    }
    # Most fail at once, and a whole verdict on each of those would take minutes.
    passed = [s for s, f in made.items() if not differs(f, exercise.cases) and check(f).passed]
    missed = [source for source in passed if differs(made[source], more)]
    print(
        f"\n{name}: {len(made)} mutants, {len(made) - len(passed)} caught, {len(missed)} missed"
    )
    assert not differs(exercise.solution, more)
    assert len(passed) < len(made) / 2 and not missed, "\n\n".join(missed)
