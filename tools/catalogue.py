"""Add the library's new texts to data/zh.po, ready to be translated, and drop its old ones."""

from string import Formatter

from babel.messages import Catalog
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import write_po

from decoding_lib.exercises.exercise import all_exercises, hints
from decoding_lib.language import catalogue
from decoding_lib.paths import DATA


def english_texts() -> dict[str, str]:
    """{text: where it is used}"""
    found = extract_from_dir(DATA.parent / "decoding_lib", keywords={"tr": None, "later": None})
    texts = {str(text): file.replace("\\", "/") for file, _, text, *_ in found if text}
    for name, table in hints().items():
        own = [table[hint] if hint == "otherwise" else hint for hint in table]
        texts |= dict.fromkeys(own, f"hints.toml/{name}")
    for name, exercise in all_exercises().items():
        given = (each for case in exercise.cases for each in case if callable(each))
        described = [each.__doc__ for each in given if not hasattr(each, "forward")]
        texts |= dict.fromkeys(filter(None, described), f"exercises/{name}")
    return texts


def places(text: str) -> set[tuple[str | None, ...]]:
    return {tuple(place) for _, *place in Formatter().parse(text) if place[0]}


def faults() -> list[str]:
    english, chinese = english_texts(), catalogue("zh")
    found = [f"no longer used: {text!r}" for text in chinese.keys() - english.keys()]
    for text in english:
        if not chinese.get(text):
            found.append(f"not translated: {text!r}")
        elif places(text) != places(chinese[text]):
            found.append(f"its translation has other {{places}}: {text!r}")
    return found


def main() -> None:
    new, old = Catalog(locale="zh_Hans", header_comment="", fuzzy=False), catalogue("zh")
    for text, place in english_texts().items():
        new.add(text, old.get(text, ""), auto_comments=[place]).flags.clear()
    with (DATA / "zh.po").open("wb") as file:
        file.write(b'# Model-made translation.\nmsgid ""\n')
        file.write(b'msgstr "Content-Type: text/plain; charset=utf-8\\n"\n\n')
        write_po(file, new, width=0, omit_header=True)


if __name__ == "__main__":
    main()
