"""The slow path that is right for every model: the network's own pass, with no cache."""

import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput

from decoding_lib.models.base import Tokens, split_source
from decoding_lib.models.sources import Encoder, evaluating


class PlainForward:
    def __init__(self, network: Any, encoder: Encoder | None) -> None:
        self.network, self.encoder = network, encoder
        self.causal = True  # later tokens change nothing, so one pass serves all its prefixes
        self.can_skip_logits = "logits_to_keep" in inspect.signature(network.forward).parameters

    def logits(self, sequences: Sequence[Tokens]) -> Tensor:
        return self._rows(sequences, vectors=False)

    def vectors(self, sequences: Sequence[Tokens]) -> Tensor:
        return self._rows(sequences, vectors=True)

    @torch.inference_mode()
    def _rows(self, sequences: Sequence[Tokens], vectors: bool) -> Tensor:
        rows: dict[int, Tensor] = {}
        for longest, members in families(sequences, self.causal):
            from_end = {i: len(sequences[i]) - len(longest) - 1 for i in members}
            source, text = split_source(longest)
            ids = torch.tensor([text], device=self.network.device)
            inputs: dict[str, Any] = {"input_ids": ids}
            if self.encoder:
                read = BaseModelOutput(last_hidden_state=self.encoder(source)[None])
                inputs = {"decoder_input_ids": ids, "encoder_outputs": read}
            if self.can_skip_logits:
                inputs["logits_to_keep"] = 1 if vectors else -min(from_end.values())
            with evaluating(self.network):
                output = self.network(**inputs, use_cache=False, output_hidden_states=vectors)
            layers = output.get("decoder_hidden_states") or output.get("hidden_states")
            table = layers[-1][0] if vectors else output.logits[0]
            rows |= {i: table[position].clone() for i, position in from_end.items()}
        return torch.stack([rows[i] for i in range(len(sequences))])


def families(sequences: Sequence[Tokens], causal: bool) -> Iterator[tuple[Tokens, list[int]]]:
    """Each sequence that needs its own pass, with the indices of those that are its prefixes."""
    waiting = dict(enumerate(sequences))
    while waiting:
        longest = max(waiting.values(), key=len)
        members = [
            i
            for i, tokens in waiting.items()
            if tokens == (longest[: len(tokens)] if causal else longest)
        ]
        yield longest, members
        for i in members:
            del waiting[i]
