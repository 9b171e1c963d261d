"""Forward passes, written out flat over a network's weights. The network is left as it is.

Each takes some tokens as rows, whatever texts they belong to. `attend` knows which earlier
tokens each may look at, and keeps their keys and values: the KV cache of lesson 13.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import gelu, scaled_dot_product_attention, silu

from decoding_lib.models.attention import Attention
from decoding_lib.models.products import Product, both_ends, product
from decoding_lib.models.sources import Encoder, Source


class Pass:
    head: Product  # from the last layer's vectors to logits
    cache_shape: tuple[int, int, int]  # layers, heads of keys and values, numbers in a head
    distance_bias: Tensor | None = None  # [heads, distance], added to attention's scores

    def __call__(
        self, ids: Tensor, positions: Tensor, attend: Attention, sources: Sequence[Source]
    ) -> Tensor:
        """The last layer's vector for each token."""
        raise NotImplementedError


def layer_norm(layer: Any) -> Product:
    weight, bias, eps = layer.weight.clone(), layer.bias.clone(), layer.eps
    return lambda x: torch.layer_norm(x, weight.shape, weight, bias, eps)


def rms_norm(layer: Any) -> Product:
    weight, eps = layer.weight.detach().clone(), layer.variance_epsilon
    return lambda x: torch.rms_norm(x, weight.shape, weight, eps)


class Gpt2(Pass):
    def __init__(self, network: Any) -> None:
        body, config = network.base_model, network.config
        self.token, self.head = both_ends(body.wte, network.lm_head)
        self.position = body.wpe.weight.clone()
        self.cache_shape = config.n_layer, config.n_head, config.n_embd // config.n_head
        self.layers = [
            (layer_norm(b.ln_1), product(b.attn.c_attn), product(b.attn.c_proj))
            + (layer_norm(b.ln_2), product(b.mlp.c_fc), product(b.mlp.c_proj))
            for b in body.h
        ]
        self.last_norm = layer_norm(body.ln_f)

    def __call__(self, ids: Tensor, positions: Tensor, attend: Attention, *_: Any) -> Tensor:
        x, (_layers, heads, size) = self.token(ids) + self.position[positions], self.cache_shape
        for i, (norm, qkv, merge, second_norm, up, down) in enumerate(self.layers):
            x += merge(attend(i, qkv(norm(x)).view(-1, 3 * heads, size), size**-0.5))
            x += down(gelu(up(second_norm(x)), approximate="tanh"))
        return self.last_norm(x)


class Llama(Pass):
    """Also Qwen2, which adds biases, and Qwen3, which normalises its queries and keys."""

    def __init__(self, network: Any) -> None:
        body, config = network.base_model, network.config
        self.rotary, self.heads = deepcopy(body.rotary_emb), config.num_attention_heads
        attentions = [block.self_attn for block in body.layers]
        self.cache_shape = len(attentions), config.num_key_value_heads, attentions[0].head_dim
        with ThreadPoolExecutor(torch.get_num_threads()) as threads:  # packing uses only one
            ends = threads.submit(both_ends, body.embed_tokens, network.lm_head)
            self.layers = list(threads.map(self.layer, body.layers))
        self.token, self.head = ends.result()
        self.head_norms = [
            (rms_norm(a.q_norm), rms_norm(a.k_norm)) for a in attentions if hasattr(a, "q_norm")
        ]
        self.last_norm = rms_norm(body.norm)

    @staticmethod
    def layer(block: Any) -> tuple[Product, ...]:
        a, mlp = block.self_attn, block.mlp
        return (
            *(rms_norm(block.input_layernorm), product(a.q_proj, a.k_proj, a.v_proj)),
            *(product(a.o_proj), rms_norm(block.post_attention_layernorm)),
            *(product(mlp.gate_proj, mlp.up_proj), product(mlp.down_proj)),
        )

    def __call__(self, ids: Tensor, positions: Tensor, attend: Attention, *_: Any) -> Tensor:
        x, (_layers, kv_heads, size) = self.token(ids), self.cache_shape
        cos, sin = (part[0, :, None] for part in self.rotary(x, positions[None]))
        sin = torch.cat([-sin[..., : size // 2], sin[..., size // 2 :]], -1)
        for i, (norm, qkv, merge, second_norm, gate_and_up, down) in enumerate(self.layers):
            heads = qkv(norm(x)).view(len(x), -1, size)
            qk = heads[:, :-kv_heads]
            if self.head_norms:
                for part, head_norm in zip(qk.split(self.heads, 1), self.head_norms[i]):
                    part.copy_(head_norm(part))
            torch.addcmul(qk * cos, qk.roll(size // 2, -1), sin, out=qk)  # turn by position
            x += merge(attend(i, heads, size**-0.5))
            gate, up = gate_and_up(second_norm(x)).chunk(2, -1)
            x += down(silu(gate).mul_(up))
        return self.last_norm(x)


class T5(Pass):
    """The decoder. Between its two usual halves, each layer also attends to the source."""

    def __init__(self, network: Any, encoder: Encoder, context_length: int) -> None:
        body, config = network.decoder, network.config
        self.token, head = both_ends(body.embed_tokens, network.lm_head)
        scaled = getattr(config, "scale_decoder_outputs", config.tie_word_embeddings)
        scale = config.d_model**-0.5 if scaled else 1
        self.head = lambda x: head(x * scale)
        self.cache_shape = len(body.block), config.num_heads, config.d_kv
        bias = body.block[0].layer[0].SelfAttention.compute_bias(min(context_length, 512), 1)
        self.distance_bias = bias[0, :, :, 0]  # the same at any greater distance
        self.layers, self.source_products = [], []
        for own, cross, last in (block.layer for block in body.block):
            a, b, mlp = own.SelfAttention, cross.EncDecAttention, last.DenseReluDense
            ups = [mlp.wi_0, mlp.wi_1] if config.is_gated_act else [mlp.wi]
            self.source_products.append(product(b.k, b.v))
            self.layers.append(
                (rms_norm(own.layer_norm), product(a.q, a.k, a.v), product(a.o))
                + (rms_norm(cross.layer_norm), product(b.q), product(b.o))
                + (rms_norm(last.layer_norm), product(*ups), product(mlp.wo))
            )
        self.gated, self.activation = config.is_gated_act, mlp.act
        self.last_norm, self.encoder = rms_norm(body.final_layer_norm), encoder
        self.in_view: tuple[list[Source], Any, list[Tensor]] = [], None, []

    def source_cache(self, sources: Sequence[Source]) -> tuple[list[Tensor], Tensor]:
        """Each layer's keys and values for the sources, end to end, and each row's part."""
        if not {*sources} <= {*self.in_view[0]}:
            distinct, (_, heads, size) = list(dict.fromkeys(sources)), self.cache_shape
            read = torch.cat([self.encoder(source) for source in distinct])
            owners = torch.tensor([i for i, source in enumerate(distinct) for _ in source])
            pairs = (each(read).view(-1, 2, heads, size) for each in self.source_products)
            caches = [pair.permute(1, 2, 0, 3).contiguous() for pair in pairs]
            self.in_view = distinct, owners, caches
        distinct, owners, caches = self.in_view
        own = torch.tensor([[distinct.index(source)] for source in sources]) == owners
        return caches, own.to(caches[0]).log()

    def __call__(
        self, ids: Tensor, positions: Tensor, attend: Attention, sources: Sequence[Source]
    ) -> Tensor:
        x, (_, heads, size) = self.token(ids), self.cache_shape
        caches, mask = self.source_cache(sources)
        for i, (layer, cache) in enumerate(zip(self.layers, caches)):
            norm, qkv, merge, cross_norm, query, cross_merge, last_norm, up, down = layer
            x += merge(attend(i, qkv(norm(x)).view(-1, 3 * heads, size), 1))
            q = query(cross_norm(x)).view(1, -1, heads, size).transpose(1, 2)
            seen = scaled_dot_product_attention(q, cache[:1], cache[1:], mask, scale=1)
            x += cross_merge(seen.transpose(1, 2).reshape(len(x), -1))
            inner, *gate = up(last_norm(x)).chunk(1 + self.gated, -1)
            x += down(self.activation(inner) * gate[0] if gate else self.activation(inner))
        return self.last_norm(x)


def is_altered(layer: Any) -> bool:
    """An adapter or a hook may change the logits too little for a comparison to notice."""
    foreign = not type(layer).__module__.startswith(("torch.nn", "transformers"))
    hooks = [*layer._forward_hooks.values(), *layer._forward_pre_hooks.values()]
    return foreign or any(
        not str(getattr(hook, "__module__", "")).startswith("transformers") for hook in hooks
    )


@torch.no_grad()
def flat_pass(network: Any, encoder: Encoder | None, context_length: int) -> Pass | None:
    """For the architectures above, where each token attends to its whole past in one way."""
    config = network.config
    rope = (getattr(config, "rope_parameters", None) or {}).get("rope_type", "default")
    if (
        set(getattr(config, "layer_types", None) or []) - {"full_attention"}
        or any(map(is_altered, network.modules()))
        or rope not in ("default", "linear", "llama3", "yarn")  # others go by the total length
        or any(
            (p.dtype, p.device) != (network.dtype, network.device) for p in network.parameters()
        )
    ):
        return None
    if encoder:
        return T5(network, encoder, context_length) if config.model_type == "t5" else None
    kind = {"gpt2": Gpt2, "llama": Llama, "qwen2": Llama, "qwen3": Llama}.get(config.model_type)
    return kind(network) if kind else None
