"""A Hugging Face causal model as a `Model`."""

import re
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers.convert_slow_tokenizer import bytes_to_unicode

from decoding_lib.limits import MAX_SEQUENCE_TOKENS
from decoding_lib.models.base import Model, Tokens
from decoding_lib.models.plain import PlainForward
from decoding_lib.models.prefix_tree import PrefixTree, supports
from decoding_lib.models.recent_rows import RecentRows

BYTE_OF = {character: byte for byte, character in bytes_to_unicode().items()}


class PretrainedModel(Model):
    """Takes over the network: its layers may be rearranged for speed."""

    def __init__(self, network: Any, tokenizer: Any, name: str = "model") -> None:
        config = network.config.get_text_config()
        self.name, self.tokenizer, self.device = name, tokenizer, network.device
        self.folder, self.presets = (
            network.name_or_path,
            network.generation_config.to_diff_dict(),
        )
        # Some networks pad their output with ids that have no token.
        self.vocab_size = min(config.vocab_size, len(tokenizer))
        limit = getattr(config, "max_position_embeddings", None) or MAX_SEQUENCE_TOKENS
        self.context_length = min(limit, MAX_SEQUENCE_TOKENS)
        ends = network.generation_config.eos_token_id
        ends = [ends] if isinstance(ends, int) else ends or [tokenizer.eos_token_id]
        self.end_ids = frozenset(i for i in ends if i is not None and i < self.vocab_size)
        self.start_id = next(i for i in [tokenizer.bos_token_id, *ends, 0] if i is not None)

        self.engine: PrefixTree | PlainForward
        if supports(network):
            self.engine = PrefixTree(network, self.context_length)
            self.cache_tokens = self.engine.most_slots
        else:
            self.engine = PlainForward(network)
        self.spellings: dict[int, bytes] = {}
        self.recent = RecentRows(self.vocab_size)
        # Some tokenizers drop the space that starts a text, so we decode after a dummy token.
        self.anchor = tokenizer.encode("a", add_special_tokens=False)

    def logits(self, sequences: Sequence[Tokens]) -> Tensor:
        self.check_sequences(sequences)
        keys = [tuple(tokens) for tokens in sequences]
        rows = {key: row for key in keys if (row := self.recent.get(key)) is not None}
        fresh = {}
        if missing := [key for key in dict.fromkeys(keys) if key not in rows]:
            computed = self.engine.logits([list(key) for key in missing])
            fresh = dict(zip(missing, computed[:, : self.vocab_size].float().cpu()))
        rows |= fresh
        logits = torch.stack([rows[key] for key in keys])
        for key, row in fresh.items():
            self.recent.put(key, row)
        return logits

    def vectors(self, sequences: Sequence[Tokens]) -> Tensor:
        self.check_sequences(sequences)
        return self.engine.vectors(sequences).float().cpu().clone()

    def forget(self) -> None:
        self.recent.places.clear()
        self.engine.forget()

    def tokenize(self, text: str, starts_text: bool = True) -> Tokens:
        return self.tokenizer.encode(text, add_special_tokens=starts_text, verbose=False)

    def decode(self, tokens: Tokens) -> str:
        return self._text(
            [i for i in tokens if i not in self.end_ids], skip_special_tokens=True
        )

    def _text(self, tokens: Tokens, skip_special_tokens: bool) -> str:
        anchor, text = (
            self.tokenizer.decode(
                ids, skip_special_tokens=skip_special_tokens, clean_up_tokenization_spaces=False
            )
            for ids in (self.anchor, self.anchor + tokens)
        )
        return text.removeprefix(anchor)

    def token_bytes(self, token: int) -> bytes:
        if token not in self.spellings:  # views ask about the same tokens at every frame
            self.spellings[token] = self._spell(token)
        return self.spellings[token]

    def _spell(self, token: int) -> bytes:
        text = self._text([token], skip_special_tokens=False)
        if "\ufffd" not in text:
            return text.encode()
        piece = self.tokenizer.convert_ids_to_tokens(token)  # a part of a character
        if byte := re.fullmatch(r"<0x(\w\w)>", piece):  # as SentencePiece spells a byte
            return bytes.fromhex(byte[1])
        return bytes(BYTE_OF[c] for c in piece) if set(piece) <= set(BYTE_OF) else text.encode()
