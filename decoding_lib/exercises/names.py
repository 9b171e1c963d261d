"""Which names a piece of notebook code defines, and which it needs."""

import builtins
import re
import symtable
from contextlib import suppress
from functools import cache

from IPython.core.inputtransformer2 import TransformerManager


@cache
def as_python(source: str) -> str:
    """Without IPython's % and ! lines. A cell that cannot be parsed defines and uses nothing."""
    source = re.sub(r"^%%?time(it)?\b *", "", source, flags=re.M)  # what they time is Python
    with suppress(SyntaxError, ValueError):
        symtable.symtable(code := TransformerManager().transform_cell(source), "cell", "exec")
        return code
    return ""


def defined_by(source: str) -> set[str]:
    symbols = symtable.symtable(as_python(source), "cell", "exec").get_symbols()
    return {each.get_name() for each in symbols if each.is_assigned() or each.is_imported()}


def needed_by(source: str) -> set[str]:
    scopes, names = [symtable.symtable(as_python(source), "cell", "exec")], set()
    for scope in scopes:
        scopes += scope.get_children()
        names |= {
            s.get_name() for s in scope.get_symbols() if s.is_global() and s.is_referenced()
        }
    return names - defined_by(source) - set(dir(builtins))
