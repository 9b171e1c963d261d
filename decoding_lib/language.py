"""The library's own words, in the learner's language."""

from functools import cache
from typing import Any

from decoding_lib.paths import DATA

TRANSLATIONS: dict[str, str] = {}  # those in use: none for English


@cache
def catalogue(language: str) -> dict[str, str]:
    from babel.messages.pofile import read_po

    with (DATA / f"{language}.po").open("rb") as file:
        return {str(each.id): str(each.string) for each in read_po(file) if each.id}


def set_language(language: str) -> None:
    """Show controls, figures, verdicts and errors in "en" (English) or "zh" (Chinese)."""
    if language not in ("en", "zh"):
        raise ValueError(
            tr('The language must be "en" or "zh", not {given!r}.', given=language)
        )
    TRANSLATIONS.clear()
    TRANSLATIONS.update({} if language == "en" else catalogue(language))


def tr(text: str, /, **values: Any) -> str:
    """The text in the language in use, with its {places} filled in."""
    text = TRANSLATIONS.get(text) or text
    return text.format(**values) if values else text


def later(text: str) -> str:
    """Marks for the catalogue a text that is made at import, and passed to `tr` when shown."""
    return text
