"""The first half of an encoder-decoder model, which reads the source once."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

Source = tuple[int, ...]  # empty for a model that has no encoder
MOST_TOKENS = 16_384  # over all the sources that are remembered


@contextmanager
def evaluating(network: Any) -> Iterator[None]:
    """Without dropout. A caller's network may be in the middle of its training."""
    training = [part for part in network.modules() if part.training]
    try:
        for part in training:
            part.training = False
        yield
    finally:
        for part in training:
            part.training = True


class Encoder:
    def __init__(self, network: Any) -> None:
        self.network, self.device = network.get_encoder(), network.device
        self.read: dict[Source, Tensor] = {}

    def __call__(self, source: Source) -> Tensor:
        """A vector for each token of the source."""
        if source not in self.read:
            while sum(map(len, self.read)) > MOST_TOKENS:
                del self.read[next(iter(self.read))]
            with evaluating(self.network):
                ids = torch.tensor([source], device=self.device)
                self.read[source] = self.network(input_ids=ids).last_hidden_state[0]
        return self.read[source]
