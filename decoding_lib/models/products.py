"""Matrix products, laid out in advance for a CPU.

A step multiplies a few rows by every weight, so its time goes on fetching them. These operators
are not a public torch API. Where one is missing, the plain product gives the same numbers.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear

from decoding_lib.models.memory import return_free_memory

Product = Callable[[Tensor], Tensor]
TYPICAL_ROWS = 8
BLOCK = 512


def operators(library: str, *names: str) -> list[Any]:
    """All of them, or none."""
    found = [getattr(getattr(torch.ops, library), name, None) for name in names]
    fast_cpu = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return found if fast_cpu and all(found) else []


def in_16_bits(weight: Tensor, bias: Tensor | None) -> Product | None:
    """Half the bytes, if the weights fit float16 exactly. The arithmetic stays float32.

    Most checkpoints are stored in bfloat16, and fit once they are scaled by a power of two.
    """
    found = operators("quantized", "linear_prepack_fp16", "linear_dynamic_fp16")
    if not found or torch.backends.quantized.engine not in ("x86", "fbgemm"):
        return None
    low, high = weight.aminmax()
    scale = 2.0 ** (15 - math.frexp(max(-float(low), float(high)))[1])
    if not all((part * scale).half().equal(part * scale) for part in weight.split(512)):
        return None
    pack, multiply = found
    # The operator pads the inputs to whole blocks. In a large matrix, that would waste more
    # memory than a second product for a small remainder costs time.
    outputs, width = weight.shape
    splits = outputs >= 4 * BLOCK and width > BLOCK and width % BLOCK <= BLOCK // 4
    inside = width - width % BLOCK * splits
    packed = pack(weight[:, :inside] * scale, None if bias is None else bias * scale)
    rest, undo = weight[:, inside:].T.contiguous(), torch.tensor(1 / scale)
    if inside == width:
        return lambda x: multiply.default(x, packed).mul_(undo)
    return lambda x: multiply.default(x[:, :inside], packed).addmm_(
        x[:, inside:], rest, beta=1 / scale
    )


def in_blocks(weight: Tensor, bias: Tensor | None, packed: bool = True) -> Product | None:
    """oneDNN's product, from a copy in its own layout or, a little slower, from the weight."""
    if not (found := operators("mkldnn", "_reorder_linear_weight", "_linear_pointwise")):
        return None
    pack, multiply = found
    weight = pack(weight, TYPICAL_ROWS) if packed else weight
    bias = None if bias is None else bias.clone()
    return lambda x: multiply.default(x, weight, bias, "none", [], "")


@torch.no_grad()
def product(*layers: Any) -> Product:
    """The outputs of linear layers side by side, from one product. The layers stay as they are."""
    # GPT-2 calls its linear layers Conv1D, and stores them transposed.
    weights = [each.weight.T if hasattr(each, "nf") else each.weight for each in layers]
    biases = [each.bias for each in layers]
    if weights[0].device.type == "cpu" and weights[0].dtype == torch.float32:
        weight = torch.cat(weights) if len(layers) > 1 else weights[0].detach().contiguous()
        bias = None if biases[0] is None else torch.cat(biases)
        if fast := in_16_bits(weight, bias) or in_blocks(weight, bias):
            return_free_memory()  # or the copies made on the way would pile up
            return fast
    return lambda x: torch.cat([linear(x, *pair) for pair in zip(weights, biases)], -1)


def both_ends(embedding: Any, head: Any) -> tuple[Product, Product]:
    """From ids to vectors, and from vectors to logits. Often one matrix, the largest, does both."""
    weight, dtype = embedding.weight.detach(), embedding.weight.dtype
    fits = all(part.bfloat16().equal(part) for part in weight.split(512))
    # Our own copy, since one shared weight would keep a whole file in memory.
    table = weight.to(torch.bfloat16 if fits else dtype, copy=True)
    shared = head.weight is embedding.weight and table.dtype == torch.float32 and table.is_cpu
    logits = in_blocks(table, head.bias, packed=False) if shared else None
    return lambda ids: table[ids].to(dtype), logits or product(head)
