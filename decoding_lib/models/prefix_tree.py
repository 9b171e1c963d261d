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
        self.room = 0  # how many slots may be filled before the next eviction
        self.latest: dict[tuple[int, ...], np.ndarray] = {}  # the last request's paths

    @torch.inference_mode()
    def logits(self, sequences: Sequence[Tokens]) -> Tensor:
        return self.forward.head(self.vectors(sequences))

    @torch.inference_mode()
    def vectors(self, sequences: Sequence[Tokens]) -> Tensor:
        paths, nodes = self._plan(sequences)
        if len(self.slots) + len(nodes) > self.room:
            # Text by text: attention reads slots faster where they lie side by side.
            needed = dict.fromkeys(np.concatenate(paths).tolist())
            if len(needed) > self.most_slots:
                half = len(sequences) // 2
                return torch.cat(
                    [self.vectors(sequences[:half]), self.vectors(sequences[half:])]
                )
            room = min(max(self.usual_slots, 2 * len(needed)), self.most_slots)
            self._keep_only([slot for slot in needed if slot < len(self.slots)], room)
            paths, nodes = self._plan(sequences)
        for start in range(0, len(nodes), CHUNK):
            self._compute(nodes[start : start + CHUNK], paths)
        self.latest = dict(zip(map(tuple, sequences), paths))
        return self.hidden[[int(path[-1]) for path in paths]]

    @torch.inference_mode()
    def forget(self, free: bool) -> None:
        self._keep_only([], 0 if free else min(self.room, self.usual_slots))

    def _plan(self, sequences: Sequence[Tokens]) -> tuple[list[np.ndarray], list[Node]]:
        """The slots along each sequence, and the tokens that have to be computed first."""
        planned: dict[Key, int] = {}
        paths: list[np.ndarray] = []
        nodes: list[Node] = []
        for index, sequence in enumerate(sequences):
            source, tokens = split_source(sequence)
            # Most texts are one of the last request's, and a token more.
            known = self.latest.get(tuple(sequence[:-1]), np.empty(0, int))
            slot: Any = int(known[-1]) if len(known) else source
            rest = []
            for position in range(len(known), len(tokens)):
                key = (slot, tokens[position])
                if (slot := self.slots.get(key)) is None and (slot := planned.get(key)) is None:
                    slot = planned[key] = len(self.slots) + len(nodes)
                    nodes.append(Node(key, source, index, position))
                rest.append(slot)
            paths.append(np.append(known, rest))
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

    def _keep_only(self, kept: list[int], room: int) -> None:
        """Evict every other slot, and move these to the front of a pool with enough room."""
        # On a CPU, slots take no memory until they are written to. So a pool grows only once.
        size = room if room <= self.usual_slots else self.most_slots
        moved: dict[Any, Any] = {old: new for new, old in enumerate(kept)}
        slots = {
            (moved.get(parent, parent), token): moved[slot]
            for (parent, token), slot in self.slots.items()
            if slot in moved
        }
        self.latest, self.slots, self.room = {}, {}, 0  # an interrupt must find an empty cache
        pool, hidden = self.pool, self.hidden
        if size != len(hidden):
            pool = pool.new_empty(*pool.shape[:3], size, pool.shape[4])
            hidden = hidden.new_empty(size, hidden.shape[1])
        index = torch.tensor(kept, dtype=torch.long, device=pool.device)
        # A head at a time, so that the move needs little spare memory.
        for new, old in zip(pool.flatten(0, 2), self.pool.flatten(0, 2)):
            new[: len(kept)] = old.index_select(0, index)
        hidden[: len(kept)] = self.hidden[index]
        self.pool, self.hidden = pool, hidden
        self.slots, self.room = slots, room
