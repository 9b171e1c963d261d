"""Make code that was written in an earlier lesson run in the current one, where that can be."""

import ast
import re
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module

from decoding_lib.exercises.names import as_python, needed_by

IMPORT = re.compile(r"^([ \t]*)from (decoding_lib[\w.]*) import (\([^)]*\)|[^#;\n]*)", re.M)
REFERENCE = re.compile(r"^[ \t]*import (decoding_lib[\w.]*)|\bdl\.(\w+)", re.M)
Recipes = Mapping[str, str | None]  # {a name: the line that defines it now, if any does}


def settings_in(source: str) -> dict[str, str]:
    """{NAME: its statement} for the model, and each plain value with a name in capitals."""
    found = {}
    for node in ast.parse(code := as_python(source)).body:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)]) if name.isupper():
                statement = ast.get_source_segment(code, node) or ""
                if name == "MODEL" or not needed_by(statement):
                    found[name] = statement
    return found


def outside_imports(source: str) -> dict[str, str]:
    """{name: its import line} for what the cell imports from other packages than ours."""
    lines = {}
    for node in ast.parse(as_python(source)).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = f"from {node.module} " if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                lines[alias.asname or alias.name] = f"{start}import {ast.unparse(alias)}"
    return {name: line for name, line in lines.items() if "decoding_lib" not in line}


def exists(module: str, name: str = "__name__") -> bool:
    with suppress(ImportError):
        return name == "*" or hasattr(import_module(module), name)
    return False


def with_moved_imports(source: str, moved: Recipes) -> str:
    """Raises LookupError for a part of the library that is gone."""

    def rewrite(match: re.Match[str]) -> str:
        indent, module, listed = match.groups()
        items = [item.split() for item in re.sub(r"#.*|[()]", "", listed).split(",")]
        if all(exists(module, item[0]) for item in items if item):
            return match[0]
        lines = []
        for name, *alias in filter(None, items):
            line = f"from {module} import {name}" if exists(module, name) else moved[name]
            lines.append(" ".join([str(line).split(" as ")[0], *alias]) if alias else line)
        return "\n".join(f"{indent}{line}" for line in lines)

    for module, name in REFERENCE.findall(source):
        if not exists(module or "decoding_lib", name or "__name__"):
            raise LookupError(module or name)
    return IMPORT.sub(rewrite, source)


def repaired(source: str, lost: set[str], recipes: Recipes, moved: Recipes) -> str | None:
    """The cell with what it needs of the `lost` names defined first, or None if that cannot be."""
    lines = [recipes.get(name) for name in sorted(needed_by(source) & lost)]
    with suppress(LookupError):
        if all(lines) and not (lines and source.lstrip().startswith("%%")):
            return "".join(f"{line}\n" for line in lines) + with_moved_imports(source, moved)
    return None
