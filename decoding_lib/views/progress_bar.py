"""A progress bar that leaves no widget state in the notebook's file."""

from collections.abc import Collection, Iterator
from typing import TypeVar

from IPython.display import DisplayHandle

from decoding_lib.language import tr
from decoding_lib.markup.blocks import Html, bar, block
from decoding_lib.markup.palette import KEPT

Item = TypeVar("Item")


def progress(items: Collection[Item], unit: str) -> Iterator[Item]:
    """Yield the items, while a bar shows how many are done."""

    def state(done: int) -> Html:
        text = tr("{done} of {count} {unit}", done=done, count=len(items), unit=unit)
        return Html(block(bar(done / max(1, len(items)), KEPT, text, 400)), text)

    handle = DisplayHandle()
    handle.display(state(0))
    for done, item in enumerate(items, 1):
        yield item
        handle.update(state(done))
