"""Texts to work on: a learner's prompts and sentence pairs, and paragraphs that people wrote."""

import csv
import io
import random
import re
from collections import Counter
from contextlib import suppress
from os import PathLike
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

from decoding_lib.language import tr
from decoding_lib.limits import MAX_FILE_BYTES, MAX_PROMPT_CHARACTERS, MAX_SAMPLES

HEADERS = [  # for each of the two columns, the surest name first
    ["source", "src", "english", "englisch", "en", "input", "original", "sentence"],
    ["reference", "ref", "target", "tgt", "german", "deutsch", "de", "translation"],
]


def read_text(file: Path) -> str:
    if (size := file.stat().st_size) > MAX_FILE_BYTES:
        raise ValueError(
            tr(
                "{name} has {size:,} bytes; the limit is {limit:,}.",
                name=file.name,
                size=size,
                limit=MAX_FILE_BYTES,
            )
        )
    not_utf8 = ValueError(
        tr(
            "{name} is not UTF-8 text. Save it again with the encoding UTF-8 (in a "
            "spreadsheet: as CSV UTF-8).",
            name=file.name,
        )
    )
    try:
        text = file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise not_utf8 from None
    if "\0" in text:  # UTF-16 with no byte-order mark decodes, but into nonsense
        raise not_utf8
    return text.replace("\xa0", " ")  # pasted from a web page, it looks like a space and is not


def read_prompts(path: str | PathLike[str]) -> list[str]:
    """The prompts in a UTF-8 text file, one a line, without the white space around them."""
    file = Path(path).expanduser()
    text = read_text(file)
    prompts = [line.strip() for line in text.split("\n") if line.strip()]
    if not 1 <= len(prompts) <= MAX_SAMPLES or max(map(len, prompts)) > MAX_PROMPT_CHARACTERS:
        raise ValueError(
            tr(
                "{name} must hold 1 to {limit:,} prompts, one a line, each of at most "
                "{longest:,} characters. It has {count:,}.",
                name=file.name,
                limit=MAX_SAMPLES,
                longest=MAX_PROMPT_CHARACTERS,
                count=len(prompts),
            )
        )
    return prompts


def read_pairs(path: str | PathLike[str]) -> list[tuple[str, str]]:
    """(source, reference) from a spreadsheet of two columns, saved as CSV or with tabs."""
    file = Path(path).expanduser()
    text = read_text(file)

    def evidence(separator: str) -> tuple[int, int]:
        """Sentences hold commas too. But those give rows of any width, and a space follows them."""
        widths = Counter(map(len, filled_rows(text, separator).values()))
        alike = max((count for width, count in widths.items() if width > 1), default=0)
        return alike, text.count(separator) - text.count(f"{separator} ")

    rows = filled_rows(text, max("\t|;,", key=evidence))
    first = next(iter(rows.values()), {})
    columns_by_name = {cell.casefold(): i for i, cell in first.items()}
    found = ([columns_by_name[n] for n in names if n in columns_by_name] for names in HEADERS)
    named = [each[0] for each in found if each]
    has_header = len(named) == 2  # then the order is free, and other columns are ignored
    pairs = []
    for line, cells in [*rows.items()][has_header:]:
        columns = named if has_header else [*first]
        if len(columns) != 2 or not (
            cells.keys() >= {*columns} if has_header else [*cells] == columns
        ):
            raise ValueError(
                tr(
                    "Line {line} of {name} has {count} filled cells, starting with "
                    "{cells!r}. Each row needs a sentence, then its translation. If there "
                    "are more columns, head those two with source and reference.",
                    line=line,
                    name=file.name,
                    count=len(cells),
                    cells=[*cells.values()][0][:40],
                )
            )
        pairs.append((cells[columns[0]], cells[columns[1]]))
    if not 1 <= len(pairs) <= MAX_SAMPLES:
        raise ValueError(
            tr(
                "{name} must hold 1 to {limit:,} pairs, not {count:,}.",
                name=file.name,
                limit=MAX_SAMPLES,
                count=len(pairs),
            )
        )
    bare = [not any(cell[-1] in '.!?。！？"”“' for cell in pair) for pair in pairs]
    if (
        not has_header
        and bare[0]
        and len(pairs[0][0].split()) <= 3
        and sum(bare) < len(pairs) / 2
    ):
        raise ValueError(
            tr(
                "Is the first row of {name}, {pairs}, a header? If so, name the columns "
                "source and reference. If not, end its sentences with a full stop.",
                name=file.name,
                pairs=pairs[0],
            )
        )
    return pairs


def filled_rows(text: str, separator: str) -> dict[int, dict[int, str]]:
    """{line: {column: text}}, without the empty cells and rows."""
    # Quotes that no spreadsheet would write are part of the sentences.
    for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_NONE):
        options: Any = {"delimiter": separator, "quoting": quoting, "skipinitialspace": True}
        reader = csv.reader(io.StringIO(text), strict=True, **options)
        with suppress(csv.Error):
            rows = [(reader.line_num, [" ".join(c.split()) for c in row]) for row in reader]
            return {n: {i: c for i, c in enumerate(row) if c} for n, row in rows if any(row)}
    return {}


def human_passages(count: int, prompt_words: int = 12) -> list[tuple[str, str]]:
    """(opening, rest) of paragraphs from the Python documentation that ships with Python.

    The text is by the Python Software Foundation and its contributors, under the PSF licence.
    It differs a little between Python versions.
    """
    blocks = {block for topic in topics.values() for block in re.split(r"\n\s*\n", topic)}
    prose = {" ".join(block.split()) for block in blocks if not re.search(r"^\s", block, re.M)}
    plain = sorted(
        text
        for text in prose
        if len(text.split()) >= prompt_words + 38 and not re.search(r"[_*|=<>{}\[\]]", text)
    )
    if not 1 <= count <= len(plain):
        raise ValueError(
            tr(
                "count must be from 1 to {count} for this Python, not {second}.",
                count=len(plain),
                second=count,
            )
        )
    random.Random(0).shuffle(plain)
    split = (text.split() for text in plain[:count])
    return [(" ".join(w[:prompt_words]), " " + " ".join(w[prompt_words:])) for w in split]
