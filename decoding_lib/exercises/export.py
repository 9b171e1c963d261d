"""`save_as_file`: a learner's functions as one Python file that needs nothing of ours."""

import inspect
import math
import textwrap
from itertools import count
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from decoding_lib.exercises.names import needed_by
from decoding_lib.exercises.source import Function
from decoding_lib.language import tr


def save_as_file(name: str, *functions: Function) -> str:
    """With all that they use from the notebook. A file that differs is never overwritten."""
    imports: set[str] = set()
    aliases: set[str] = set()
    sources: list[str] = []
    waiting: list[Any] = list(functions)
    for given in waiting:
        function = getattr(given, "yours", given)
        if hasattr(given, "verdict") and not given.verdict.passed:
            return tr(
                "Nothing is saved yet: your {name} has not passed.", name=function.__name__
            )
        if (source := textwrap.dedent(inspect.getsource(function)).strip()) in sources:
            continue
        sources.append(source)
        for used in sorted(needed_by(source) & function.__globals__.keys()):
            value = function.__globals__[used]
            own = getattr(value, "yours", value)
            if own is not value or (
                isinstance(own, FunctionType) and own.__module__ == function.__module__
            ):
                waiting.append(value)
                aliases |= (
                    {f"{used} = {own.__name__}"}
                    if own.__name__ not in (used, "<lambda>")
                    else set()
                )
            else:
                imports.add(line_for(used, value))
    lines = sorted(imports, key=lambda line: ("import " not in line, line))
    content = "\n\n\n".join(["\n".join(lines), *sources, *sorted(aliases)]) + "\n"
    paths = (Path(f"{name}_{n}.py" if n > 1 else f"{name}.py") for n in count(1))
    path = next(p for p in paths if not p.exists() or p.read_bytes() == content.encode())
    path.write_bytes(content.encode())
    return tr("Saved as {file}.", file=path.name)


def line_for(name: str, value: Any) -> str:
    """An import, or a plain value, that gives the name its meaning."""
    if isinstance(value, float) and not math.isfinite(value):
        return f"{name} = float('{value}')"
    if isinstance(value, bool | int | float | str):
        return f"{name} = {value!r}"
    module = (
        value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
    )
    if not hasattr(value, "__name__") or module.startswith(("decoding_lib", "__main__")):
        raise ValueError(
            tr(
                "Your code uses `{name}`, which a file would lack. Pass it in, or do without.",
                name=name,
            )
        )
    line = (
        f"import {module}"
        if isinstance(value, ModuleType)
        else f"from {module} import {value.__name__}"
    )
    return line if line.endswith(f" {name}") else f"{line} as {name}"
