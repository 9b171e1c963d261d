"""How nbval compares the lessons: their text, but not their HTML, whose digits go too deep."""

import os

from decoding_lib.course.cli import MODELS
from decoding_lib.models.files import locate


def pytest_collectstart(collector):
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("text/html",)


def pytest_collection_finish(session):
    """Download first, or a progress bar would appear in a lesson's output."""
    if any(item.path.suffix == ".ipynb" for item in session.items):
        chosen = os.environ.get("DECODING_MODEL")
        for name in [chosen] if chosen else MODELS:
            locate(name)
