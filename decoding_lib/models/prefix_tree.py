"""The prefix cache: each distinct prefix goes through the network once.

Every token that the model has read owns one slot in a pool of keys and values, and is found
by (its parent's slot, its id). The new tokens of all beams, candidates or samples go through
the network together, and each attends to the slots of its own ancestors.
"""

from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from decoding_lib.models.attention import attention
from decoding_lib.models.base import Tokens, split_source
from decoding_lib.models.passes import Pass
from decoding_lib.models.sources import Source

BUDGET = 160 * 2**20  # bytes, or one full context if that takes more
MOST = 2**30  # bytes that the pool may grow to, while a single request needs more
CHUNK = 256  # tokens in one forward pass: it bounds the working memory
Key = tuple[Any, int]  # (the parent's slot, or for a first token its source; the token's id)


class Node(NamedTuple):
    """A token that has a slot waiting for it."""

    key: Key
    source: Source
    sequence: int  # the first sequence of the request that needs it
    position: int


class PrefixTree:
    def __init__(self, forward: Pass, network: Any, context_length: int) -> None:
        layers, heads, size = forward.cache_shape
        width, like = (
            network.config.hidden_size,
            {"dtype": network.dtype, "device": network.device},
        )
        numbers = 2 * prod(forward.cache_shape) + width
        slot_bytes = max(numbers * network.dtype.itemsize, 2**14)
        self.usual_slots = max(BUDGET // slot_bytes, context_length + CHUNK)
        self.most_slots = max(MOST // slot_bytes, self.usual_slots)
        self.forward = forward
        self.pool = torch.empty(layers, 2, heads, 0, size, **like)
        self.hidden = torch.empty(0, width, **like)
        # A slot is listed only once it is filled, so an interrupt never leaves a wrong entry.
        self.slots: dict[Key, int] = {}

    @torch.inference_mode()
    def logits(self, sequences: Sequence[Tokens]) -> Tensor:
        return self.forward.head(self.vectors(sequences))

    @torch.inference_mode()
    def vectors(self, sequences: Sequence[Tokens]) -> Tensor:
        paths, nodes = self._plan(sequences)
        if len(self.slots) + len(nodes) > len(self.hidden):
            needed = np.unique(np.concatenate(paths))
            if len(needed) > self.most_slots:
                half = len(sequences) // 2
                return torch.cat(
                    [self.vectors(sequences[:half]), self.vectors(sequences[half:])]
                )
            slots = min(max(self.usual_slots, 2 * len(needed)), self.most_slots)
            self._keep_only(needed[needed < len(self.slots)].tolist(), slots)
            paths, nodes = self._plan(sequences)
        for start in range(0, len(nodes), CHUNK):
            self._compute(nodes[start : start + CHUNK], paths)
        return self.hidden[[int(path[-1]) for path in paths]]

    def forget(self) -> None:
        self.slots = {}

    def _plan(self, sequences: Sequence[Tokens]) -> tuple[list[np.ndarray], list[Node]]:
        """The slots along each sequence, and the tokens that have to be computed first."""
        planned: dict[Key, int] = {}
        paths: list[np.ndarray] = []
        nodes: list[Node] = []
        for index, sequence in enumerate(sequences):
            source, tokens = split_source(sequence)
            slot: Any = source
            path = []
            for position, token in enumerate(tokens):
                key = (slot, token)
                if (slot := self.slots.get(key)) is None and (slot := planned.get(key)) is None:
                    slot = planned[key] = len(self.slots) + len(nodes)
                    nodes.append(Node(key, source, index, position))
                path.append(slot)
            paths.append(np.array(path))
        return paths, nodes

    def _compute(self, nodes: list[Node], paths: list[np.ndarray]) -> None:
        """One forward pass, which fills the next free slots."""
        first = len(self.slots)
        own = [paths[node.sequence][: node.position + 1] for node in nodes]
        attend = attention(self.pool, own, self.forward.distance_bias)
        rows = [(node.key[1], node.position) for node in nodes]
        ids, positions = torch.tensor(rows, device=self.pool.device).T
        sources = [node.source for node in nodes]
        self.hidden[first : first + len(nodes)] = self.forward(ids, positions, attend, sources)
        self.slots.update({node.key: slot for slot, node in enumerate(nodes, first)})

    def _keep_only(self, kept: list[int], size: int) -> None:
        """Evict every other slot, and move these to the front of a pool of `size` slots."""
        moved: dict[Any, Any] = {old: new for new, old in enumerate(kept)}
        slots = {
            (moved.get(parent, parent), token): moved[slot]
            for (parent, token), slot in self.slots.items()
            if slot in moved
        }
        self.forget()  # an interrupt during the move must find an empty cache
        pool, hidden = self.pool, self.hidden
        if size != len(hidden):
            # On a CPU, an empty tensor takes no memory until it is written to.
            pool = pool.new_empty(*pool.shape[:3], size, pool.shape[4])
            hidden = hidden.new_empty(size, hidden.shape[1])
        for new, old in zip(pool, self.pool):
            new[:, :, : len(kept)] = old[:, :, kept]
        hidden[: len(kept)] = self.hidden[kept]
        self.pool, self.hidden = pool, hidden
        self.slots = slots
