"""Put a lesson's titles, labels and comments into Chinese, and leave its logic as it is.

A code cell of a source ends with lines such as these, which hold for the whole lesson:

    # zh: "Who gains?" => "谁得益？"
    # zh: # likeliest first => # 最可能的在前
    # zh keeps: "My name is", "blue"
"""

import ast
import io
import re
import tokenize
from collections.abc import Iterator
from typing import NamedTuple

NOTE = re.compile(r"\n*^# zh(:| keeps:) (.*)$", re.M)
# A text that is given to one of these is for the machine, and needs no note.
FOR_THE_MACHINE = {
    "encode",
    "tokenizer",
    "load_toy",
    "load_model",
    "get",
    "findall",
    "startswith",
}
FOR_THE_MACHINE |= {"dtype", "return_tensors", "padding_side", "log", "next_tokens", "peek"}


class Piece(NamedTuple):
    key: str  # a comment, or a literal as `ast.unparse` writes it
    start: tuple[int, int]  # (line from 1, byte in it)
    end: tuple[int, int]
    wordy: bool  # it needs a note


def key_of(text: str) -> str:
    return text if text.startswith("#") else ast.unparse(ast.parse(text, mode="eval"))


def without_notes(code: str) -> str:
    return NOTE.sub("", code).strip()


def notes_in(code: str) -> dict[str, str | None]:
    """{English: Chinese, or None for what stays}"""
    notes: dict[str, str | None] = {}
    for kind, rest in NOTE.findall(code):
        if kind == ":":
            english, _, chinese = rest.partition(" => ")
            notes[key_of(english)] = chinese
        else:
            listed = ast.parse(f"[{rest}]", mode="eval").body
            notes |= dict.fromkeys(map(ast.unparse, getattr(listed, "elts", [])))
    return notes


def literals(node: ast.AST, for_machine: bool = False) -> Iterator[Piece]:
    if isinstance(node, ast.JoinedStr) or isinstance(getattr(node, "value", None), str):
        assert isinstance(node, ast.expr) and node.end_lineno and node.end_col_offset
        parts = getattr(node, "values", [node])
        words = "".join(str(part.value) for part in parts if isinstance(part, ast.Constant))
        wordy = bool(re.search("[A-Za-z]{2}", words)) and not for_machine
        ends = (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)
        yield Piece(ast.unparse(node), *ends, wordy)
        return
    if isinstance(node, ast.Call):
        for_machine = ast.unparse(node.func).rpartition(".")[2] in FOR_THE_MACHINE
    elif isinstance(node, ast.keyword):
        for_machine = for_machine or node.arg in FOR_THE_MACHINE
    elif isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant):
        for_machine = ast.unparse(node.targets[0]).isupper()  # a named prompt
    for child in ast.iter_child_nodes(node):
        yield from literals(child, for_machine)


def pieces(code: str) -> list[Piece]:
    found = list(literals(ast.parse(code)))
    for token in tokenize.generate_tokens(io.StringIO(code).readline):
        if token.type == tokenize.COMMENT:
            start, end = (
                (n, len(token.line[:i].encode())) for n, i in (token.start, token.end)
            )
            found.append(Piece(token.string, start, end, True))
    return sorted(found, key=lambda piece: piece.start)


def logic_of(code: str) -> str:
    """The code without its words. An f-string keeps its fields, in any order."""
    tree = ast.parse(code)
    for node in reversed(list(ast.walk(tree))):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            node.value = ""
        elif isinstance(node, ast.JoinedStr):
            fields = (part for part in node.values if isinstance(part, ast.FormattedValue))
            node.values = sorted(fields, key=ast.dump)
    return ast.dump(tree)


class Translator:
    """For one lesson. It notes what is missing, and what was never needed."""

    def __init__(self, codes: list[str]) -> None:
        self.notes = {key: value for code in codes for key, value in notes_in(code).items()}
        self.unused, self.problems = dict.fromkeys(self.notes), list[str]()

    def __call__(self, code: str) -> str:
        lines = [line.encode() for line in code.split("\n")]
        for key, (first, start), (last, end), wordy in reversed(pieces(code)):
            self.unused.pop(key, None)
            if chinese := self.notes.get(key):
                lines[first - 1 : last] = [
                    lines[first - 1][:start] + chinese.encode() + lines[last - 1][end:]
                ]
            elif wordy and key not in self.notes:
                self.problems.append(f"add a `# zh:` or `# zh keeps:` line for {key}")
        translated = b"\n".join(lines).decode()
        if logic_of(translated) != logic_of(code):
            self.problems.append(f"a translation changes the logic of {code[:50]!r}")
        return translated

    def faults(self) -> list[str]:
        stale = [f"its code no longer has {key}" for key in self.unused]
        return [*dict.fromkeys(self.problems), *stale]
