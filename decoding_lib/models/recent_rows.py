"""The latest rows of logits, so that a repeated request skips even the last layer."""

import torch
from torch import Tensor

BUDGET = 64 * 2**20  # bytes
MOST_ROWS = 1024

Key = tuple[int, ...]


class RecentRows:
    """One block of memory, used as a ring. Thousands of separate rows would fragment the heap."""

    def __init__(self, width: int) -> None:
        self.block = torch.empty(min(BUDGET // (4 * width), MOST_ROWS), width)
        self.places: dict[Key, int] = {}  # oldest first
        self.next = 0

    def forget(self, free: bool) -> None:
        self.places, self.next = {}, 0
        if free:  # a new block takes no memory until it is written to
            self.block = torch.empty_like(self.block)

    def get(self, key: Key) -> Tensor | None:
        """A view of the row, valid until the next `put`."""
        place = self.places.get(key)
        return None if place is None else self.block[place]

    def put(self, key: Key, row: Tensor) -> None:
        # Unlisted before it is overwritten, so that an interrupt leaves no wrong entry.
        place = self.next
        if self.places and self.places[oldest := next(iter(self.places))] == place:
            del self.places[oldest]
        self.next = (place + 1) % len(self.block)
        self.block[place] = row
        self.places[key] = place
