"""Sentence pairs, as spreadsheets save them."""

import csv
import io

import pytest

import decoding_lib as dl
from decoding_lib.texts import read_pairs

PAIRS = [
    ("Yes, it rains.", "Ja; es regnet."),
    ('He said "no", twice.', "Er sagte zweimal „nein“."),
    ("It costs 3.5 euros.", "Es kostet 3,5 Euro für dich."),
]


def saved(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize(
    "rows",
    [
        PAIRS,
        [("English", " German"), *PAIRS],
        [
            ("id", "source", "reference", "translation"),
            *((i, *pair) for i, pair in enumerate(PAIRS)),
        ],
        [("Deutsch", "Englisch"), *(pair[::-1] for pair in PAIRS)],
        [(), ("", ""), PAIRS[0], (" ", ""), *PAIRS[1:], ()],
        [("", a.replace(" ", "\n", 1), f"{b}\xa0", "") for a, b in PAIRS],
    ],
)
def test_the_same_pairs(tmp_path, rows, separator, encoding):
    (file := tmp_path / "pairs.csv").write_bytes(saved(rows, separator).encode(encoding))
    assert read_pairs(file) == PAIRS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (saved(PAIRS).encode("cp1252"), "CSV UTF-8"),
        (saved(PAIRS).encode("utf-16"), "CSV UTF-8"),
        (saved([("My sentences",), *PAIRS]).encode(), "Line 1 .* 1 filled"),
        (saved([*PAIRS, ("Alone.", "")]).encode(), "Line 4 .*Alone"),
        (saved([(i, *pair) for i, pair in enumerate(PAIRS)]).encode(), "3 filled"),
        (saved([("Before", "After"), *PAIRS]).encode(), "a header"),
        (b"source,reference\n", "1 to 2,000 pairs"),
        (b"", "1 to 2,000 pairs"),
    ],
)
def test_a_message_that_names_the_cause(tmp_path, content, message):
    (file := tmp_path / "pairs.csv").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read_pairs(file)


def test_the_courses_own_pairs():
    assert len(set(read_pairs(dl.DATA / "sentence_pairs.csv"))) == 96


def test_quotes_that_were_typed_stay(tmp_path):
    (file := tmp_path / "pairs.tsv").write_text(
        '"Stop!" he said.\t"Halt!", sagte er.\nGo.\tLos.\n'
    )
    assert read_pairs(file) == [('"Stop!" he said.', '"Halt!", sagte er.'), ("Go.", "Los.")]
