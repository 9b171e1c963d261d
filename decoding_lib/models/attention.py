"""Attention over a pool of slots, in which each token looks only at the slots of its own text."""

import warnings
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, scaled_dot_product_attention

# (layer, [tokens, heads of queries then keys then values, size], scale) -> [tokens, width]
Attention = Callable[[int, Tensor, float], Tensor]
Reader = Callable[[Tensor, Tensor, float], Tensor]  # (queries, a layer's pool, scale)
SPARSE = 4  # past this many times a text's own slots, picking them out is quicker than masking


def attention(pool: Tensor, paths: list[np.ndarray], bias: Tensor | None) -> Attention:
    """For one pass. `paths` has each new token's slots: those of its text, with its own last.

    `pool` is [layers, 2 (keys, values), heads, slots, size], and `bias` is [heads, distance].
    """
    used = np.flatnonzero(np.bincount(np.concatenate(paths)))
    write, kv_heads = slice(paths[0][-1], paths[-1][-1] + 1), pool.shape[2]
    span, longest = used[-1] + 1 - used[0], max(map(len, paths))
    picks = pool.device.type == "cpu" and pool.dtype == torch.float32 and len(paths) <= 64
    read = picking(pool, paths, bias) if picks and span > 256 + SPARSE * longest else None
    read = read or masking(pool, paths, bias, used)
    new = pool[:, :, :, write].flatten(1, 2).transpose(1, 2)

    def attend(layer: int, heads: Tensor, scale: float) -> Tensor:
        new[layer] = heads[:, -2 * kv_heads :]
        return read(heads[:, : -2 * kv_heads], pool[layer], scale).reshape(len(paths), -1)

    return attend


def as_mask(distances: np.ndarray, bias: Tensor | None, like: Tensor) -> Tensor:
    """What is added to the scores: -inf where the distance is negative, else the bias or 0."""
    table = torch.from_numpy(distances).to(like.device)
    mask = (table >= 0).to(like).log()[None]
    return mask if bias is None else mask + bias[:, table.clamp(0, bias.shape[1] - 1)]


def masking(
    pool: Tensor, paths: list[np.ndarray], bias: Tensor | None, used: np.ndarray
) -> Reader:
    """Score every slot that any of the tokens needs, and mask those of the other texts."""
    in_place = used[-1] - used[0] < 3 * len(used)  # or else copy out the few that are needed
    slots = np.arange(used[0], used[-1] + 1) if in_place else used
    distances = np.full((len(paths), len(slots)), -1)
    for row, path in zip(distances, paths):
        row[slots.searchsorted(path)] = np.arange(len(path))[::-1]
    mask = (
        None if bias is None and distances.min() >= 0 else as_mask(distances, bias, pool)[None]
    )
    where = slice(slots[0], slots[-1] + 1) if in_place else torch.from_numpy(slots)

    def read(queries: Tensor, layer: Tensor, scale: float) -> Tensor:
        keys, values = layer[:, None, :, where]
        q = queries.transpose(0, 1)[None]
        seen = scaled_dot_product_attention(q, keys, values, mask, scale=scale, enable_gqa=True)
        return seen.transpose(1, 2)

    return read


def picking(pool: Tensor, paths: list[np.ndarray], bias: Tensor | None) -> Reader:
    """Read each token's own slots where they lie, so that other texts cost it nothing."""
    _, _, kv_heads, capacity, size = pool.shape
    longest = max(map(len, paths))
    slots = torch.zeros(len(paths), longest, dtype=torch.int32)
    for row, path in zip(slots.numpy(), paths):
        row[: len(path)], row[len(path) :] = path, path[-1]
    distances = np.array([[len(path) - 1] for path in paths]) - np.arange(longest)
    mask = as_mask(distances, bias, pool)[:, :, None]
    patterns: dict[int, tuple[Tensor, Tensor]] = {}  # the same for every layer

    def read(queries: Tensor, layer: Tensor, scale: float) -> Tensor:
        keys, values = layer.view(2, -1, size)
        # In this order, queries that read the same or nearby keys follow one another.
        grouped = queries.unflatten(1, (kv_heads, -1)).transpose(0, 1)
        order = grouped.shape[:3]  # heads of keys, tokens, queries that share a head
        if order[2] not in patterns:
            first = torch.arange(kv_heads).int()[:, None, None] * capacity
            rows = (first + slots)[:, :, None].expand(*order, -1).reshape(-1, longest)
            starts = torch.arange(len(rows) + 1).int() * longest
            with warnings.catch_warnings(action="ignore"):  # that sparse tensors are in beta
                zeros, shape = torch.zeros(rows.numel()), (len(rows), len(keys))
                wanted = torch.sparse_csr_tensor(starts, rows.view(-1), zeros, shape)
            patterns[order[2]] = rows, wanted  # the rows of `keys` for each query
        rows, wanted = patterns[order[2]]
        scores = torch.sparse.sampled_addmm(
            wanted, grouped.reshape(-1, size), keys.T, alpha=scale
        )
        weights = (scores.values().view(*order, longest) + mask).softmax(-1)
        seen = embedding_bag(rows, values, mode="sum", per_sample_weights=weights.view_as(rows))
        return seen.view(*order, size).transpose(0, 1)

    return read
