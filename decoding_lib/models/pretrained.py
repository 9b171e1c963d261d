"""A Hugging Face network as a `Model`."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import torch
from jinja2 import TemplateError
from torch import Tensor
from transformers.convert_slow_tokenizer import bytes_to_unicode

from decoding_lib.language import tr
from decoding_lib.limits import MAX_SEQUENCE_TOKENS
from decoding_lib.models.base import SOURCE_END, Chat, Model, Tokens, prefixes
from decoding_lib.models.memory import return_free_memory
from decoding_lib.models.passes import flat_pass
from decoding_lib.models.plain import PlainForward
from decoding_lib.models.prefix_tree import PrefixTree
from decoding_lib.models.recent_rows import RecentRows
from decoding_lib.models.sources import Encoder

BYTE_OF = {character: byte for byte, character in bytes_to_unicode().items()}


class PretrainedModel(Model):
    def __init__(self, network: Any, tokenizer: Any, name: str = "model") -> None:
        config, presets = network.config, network.generation_config
        self.reads_source = config.is_encoder_decoder
        config = config if self.reads_source else config.get_text_config()
        self.name, self.tokenizer, self.device = name, tokenizer, network.device
        self.folder, given = network.name_or_path, presets.to_diff_dict()
        self.presets = {
            k: given[k] for k in sorted(given) if not k.startswith(("_", "transformers"))
        }
        self.can_chat = bool(tokenizer.chat_template)
        # Some networks pad their output with ids that have no token.
        self.vocab_size = min(config.vocab_size, len(tokenizer))
        limit = getattr(config, "max_position_embeddings", None) or MAX_SEQUENCE_TOKENS
        self.context_length = min(limit, MAX_SEQUENCE_TOKENS)
        ends = presets.eos_token_id
        ends = [ends] if isinstance(ends, int) else list(ends or [])
        # The tokenizer's end-of-text is what ends a turn, even if the presets leave it out.
        ends += [tokenizer.eos_token_id] * (self.can_chat or not ends)
        self.end_ids = frozenset(i for i in ends if i is not None and i < self.vocab_size)
        self.unprinted = self.end_ids
        starts = [presets.decoder_start_token_id] * self.reads_source + [tokenizer.bos_token_id]
        self.start_id = next(i for i in [*starts, *ends, 0] if i is not None)

        self.encoder = Encoder(network) if self.reads_source else None
        self.engine = self._fastest_engine(network)
        if isinstance(self.engine, PrefixTree):
            self.cache_tokens = self.engine.most_slots
        self.spellings: dict[int, bytes] = {SOURCE_END: " → ".encode()}
        self.recent = RecentRows(self.vocab_size)
        # Some tokenizers drop the space that starts a text, so we decode after a dummy token.
        self.anchor = tokenizer.encode("a", add_special_tokens=False)
        self.forget()

    def _fastest_engine(self, network: Any) -> PrefixTree | PlainForward:
        """A config may have flags that our pass does not know, so it must match the network's."""
        ids = [i * (self.vocab_size - 1) // 7 for i in (3, 1, 6, 2, 5)]
        probe = prefixes(self.as_prompt(ids[:3]) + ids[3:])
        plain = PlainForward(network, self.encoder)
        theirs = plain.logits(probe).float()
        allowed = max(1e-4, 8 * torch.finfo(network.dtype).eps) * theirs.abs().max()

        def agrees(rows: Tensor) -> bool:
            return bool((rows.float() - theirs[: len(rows)]).abs().max() <= allowed)

        with suppress(AttributeError):  # a version of transformers may rename a part
            forward = flat_pass(network, self.encoder, self.context_length)
            if forward and agrees(
                PrefixTree(forward, network, self.context_length).logits(probe)
            ):
                return PrefixTree(forward, network, self.context_length)
        plain.causal = agrees(plain.logits(probe[:1]))
        return plain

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

    def expect(self, sequences: Sequence[Tokens]) -> None:
        if isinstance(self.engine, PrefixTree):
            self.vectors(sequences)

    def forget(self, free: bool = False) -> None:
        self.recent.forget(free)
        if isinstance(self.engine, PrefixTree):
            self.engine.forget(free)
        if self.encoder:
            self.encoder.read.clear()
        if free:
            return_free_memory()

    def tokenize(self, text: str, starts_text: bool = True) -> Tokens:
        ids = self.tokenizer.encode(text, add_special_tokens=starts_text, verbose=False)
        # A text from a chat template has its start token already, and must not get a second.
        start = [self.tokenizer.bos_token_id]
        if starts_text and ids[:2] == 2 * start:
            plain = self.tokenizer.encode(text, add_special_tokens=False, verbose=False)
            return ids[1:] if ids[1 : len(plain) + 1] == plain else ids
        return ids

    def tokenize_chat(self, chat: Chat) -> Tokens:
        begun = chat[-1]["role"] == "assistant"
        try:
            return self.tokenizer.apply_chat_template(
                chat,
                add_generation_prompt=not begun,
                continue_final_message=begun,
                return_dict=False,
            )
        except TemplateError as error:
            raise ValueError(
                tr("The chat template refuses this chat: {cause}", cause=error)
            ) from None

    def decode(self, tokens: Tokens) -> str:
        printed = [i for i in tokens if i not in self.unprinted and i != SOURCE_END]
        return self._text(printed, skip_special_tokens=True)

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
