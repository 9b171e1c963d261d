"""The library's own words, in the learner's language."""

from typing import Any


def tr(text: str, /, **values: Any) -> str:
    """The text, with its {places} filled in."""
    return text.format(**values)
