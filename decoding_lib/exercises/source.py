"""The library's functions as a lesson shows them, and versions of them with a slip put in."""

import ast
import inspect
import re
from collections.abc import Callable
from typing import Any

Function = Callable[..., Any]


def plain_source(function: Function) -> str:
    """Without decorators and annotations, so that it runs wherever it is pasted."""
    source = inspect.getsource(function)
    lines = source.splitlines()
    functions = (n for n in ast.walk(ast.parse(source)) if isinstance(n, ast.FunctionDef))
    for node in sorted(functions, key=lambda node: -node.lineno):
        first = node.lineno - len(node.decorator_list)
        names = ", ".join(parameter.arg for parameter in node.args.args)
        header = f"{' ' * node.col_offset}def {node.name}({names}):"
        lines[first - 1 : node.body[0].lineno - 1] = [header]
    return re.sub(r"^( +\w+): [^=\n]+ =", r"\1 =", "\n".join(lines), flags=re.M)


def edited(source: str, edit: list[str]) -> str:
    """`edit` is [a piece of the source, what to put in its place, another piece, ...]."""
    for old, new in zip(edit[::2], edit[1::2], strict=True):
        if source.count(old) != 1:
            raise ValueError(f"{old!r} must occur once in:\n{source}")
        source = source.replace(old, new)
    return source
