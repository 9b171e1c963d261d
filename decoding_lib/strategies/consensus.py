"""Minimum Bayes risk decoding: sample several texts, and keep the one most like the others."""

from collections.abc import Callable


def minimum_bayes_risk(texts: list[str], similarity: Callable[[str, str], float]) -> str:
    """The text that scores best if each sample in turn is taken as the reference."""

    def agreement(candidate: str) -> float:
        return sum(similarity(candidate, other) for other in texts)

    return max(texts, key=agreement)
