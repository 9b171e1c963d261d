"""What a model is: a pure function from token sequences to next-token logits."""

import codecs
import reprlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from numbers import Integral
from typing import Any

from torch import Tensor

from decoding_lib.language import tr
from decoding_lib.limits import (
    MAX_PROMPT_CHARACTERS,
    MAX_SEQUENCE_TOKENS,
    MAX_TOKENS_PER_CALL,
    require,
)

Tokens = list[int]
Chat = list[dict[str, str]]  # messages, each with a "role" and a "content"
# An encoder-decoder model's text is its source, this mark, and then what its decoder reads.
SOURCE_END = -1

WHITE_SPACE = str.maketrans({" ": "␣", "\n": "↵", "\t": "⇥"})


class Model(ABC):
    """Tensors come back as float32 on the CPU, wherever the model itself runs."""

    name: str
    folder: str = ""  # where its files are, if it has any
    presets: Mapping[str, Any] = {}  # the settings that it came with. We use none of them.
    vocab_size: int
    start_id: int  # what an empty prompt, or a decoder, starts from
    end_ids: frozenset[int]
    unprinted: frozenset[int]  # its own end-of-text ids, which `decode` leaves out
    can_chat = False  # it has a chat template
    reads_source = False  # it is an encoder-decoder
    context_length: int = MAX_SEQUENCE_TOKENS
    cache_tokens: int = MAX_SEQUENCE_TOKENS  # how many tokens it can remember at once

    @abstractmethod
    def logits(self, sequences: Sequence[Tokens]) -> Tensor:
        """The scores for the token after each sequence: [sequences, vocabulary]."""

    @abstractmethod
    def vectors(self, sequences: Sequence[Tokens]) -> Tensor:
        """The last layer's vector for each sequence's last token: [sequences, dimensions]."""

    @abstractmethod
    def tokenize(self, text: str, starts_text: bool) -> Tokens:
        """The work of `encode`, without its checks."""

    @abstractmethod
    def decode(self, tokens: Tokens) -> str:
        """The text of the tokens, leaving out special ones such as end-of-text."""

    @abstractmethod
    def token_bytes(self, token: int) -> bytes:
        """One token's text in UTF-8. It may be only a part of a character."""

    def forget(self, free: bool = False) -> None:  # noqa: B027 (a toy has nothing to forget)
        """Empty the caches, and perhaps free their memory. Results never depend on them."""

    def expect(self, sequences: Sequence[Tokens]) -> None:  # noqa: B027
        """If there is a cache, read these into it together, as they will soon be asked about."""

    def tokenize_chat(self, chat: Chat) -> Tokens:
        """The work of `encode` for a chat, if `can_chat`."""
        raise NotImplementedError

    def encode(self, text: str | Chat, starts_text: bool = True) -> Tokens:
        """A prompt's token ids. For a continuation, which has no start token, pass False."""
        size = len(text) if isinstance(text, str) else self.check_chat(text)
        if size > MAX_PROMPT_CHARACTERS:
            raise ValueError(
                tr(
                    "The prompt has {size:,} characters; the limit is {limit:,}.",
                    size=size,
                    limit=MAX_PROMPT_CHARACTERS,
                )
            )
        ids = (
            self.tokenize(text, starts_text)
            if isinstance(text, str)
            else self.tokenize_chat(text)
        )
        return self.as_prompt(ids or [self.start_id]) if starts_text else ids

    def as_prompt(self, ids: Tokens) -> Tokens:
        """For an encoder-decoder, ids are the source, and its decoder has yet to start."""
        needs_start = self.reads_source and SOURCE_END not in ids
        return ids + [SOURCE_END, self.start_id] * needs_start

    def ending_at(self, ids: Iterable[int]) -> "Model":
        """The same model and caches, with other end-of-text ids."""
        other = copy(self)
        other.end_ids = frozenset(ids)
        if not other.end_ids <= {*range(self.vocab_size)}:
            raise ValueError(
                tr("This model's token ids go from 0 to {last}.", last=self.vocab_size - 1)
            )
        return other

    def check_chat(self, chat: Any) -> int:
        """Raise an error unless this model can read the chat. Returns its length in characters."""
        if not (isinstance(chat, list) and chat and all(map(is_message, chat))):
            raise TypeError(
                tr(
                    'The prompt must be text, or a list of messages such as {{"role": '
                    '"user", "content": "Hi"}}, not {chat}.',
                    chat=reprlib.repr(chat),
                )
            )
        if not self.can_chat:
            raise ValueError(
                tr(
                    "{name!r} has no chat template, so it cannot read messages. Give it "
                    "plain text, or load an instruct model, such as "
                    "'HuggingFaceTB/SmolLM2-135M-Instruct'.",
                    name=self.name,
                )
            )
        return sum(len(message["content"]) for message in chat)

    def label(self, token: int) -> str:
        """One token for a person to read: white space visible, part of a character as bytes."""
        text = (
            self.token_bytes(token).decode("utf-8", "backslashreplace").translate(WHITE_SPACE)
        )
        return "".join(c if c.isprintable() else f"\\u{ord(c):04x}" for c in text)

    def pieces(self, tokens: Tokens, whole: bool = False) -> list[str]:
        """Each token's share of the text. A character goes to the token that completes it.

        An unfinished one at the end is held back, or with whole=True shown as its bytes.
        """
        decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")
        return [
            decoder.decode(self.token_bytes(token), final=whole and place == len(tokens))
            for place, token in enumerate(tokens, 1)
        ]

    def check_sequences(self, sequences: Sequence[Tokens]) -> None:
        """Raise an error unless each sequence is a list of token ids that the model can read."""
        for tokens in sequences:
            if not isinstance(tokens, list | tuple):
                raise TypeError(
                    tr("A model takes a list of lists of token ids: logits([tokens]).")
                )
            if kinds := {
                kind for kind in set(map(type, tokens)) if not issubclass(kind, Integral)
            }:
                raise TypeError(
                    tr(
                        "Token ids must be ints, not {kinds}. For a tensor, use int(...). "
                        "For a prompt, use model.encode(...).",
                        kinds=kinds.pop().__name__,
                    )
                )
            if self.reads_source and SOURCE_END not in tokens:
                raise ValueError(
                    tr("This model's texts start with a source: model.encode(source).")
                )
            for part in split_source(tokens) if self.reads_source else [tokens]:
                if not 1 <= len(part) <= self.context_length:
                    raise ValueError(
                        tr(
                            "The limit is 1 to {context_length} token ids, not {count}.",
                            context_length=self.context_length,
                            count=len(part),
                        )
                    )
                if not 0 <= min(part) <= max(part) < self.vocab_size:
                    raise ValueError(
                        tr(
                            "This model's token ids go from 0 to {last}.",
                            last=self.vocab_size - 1,
                        )
                    )

    def check_room(self, prompt: Tokens, max_new_tokens: int, sequences: int = 1) -> None:
        """Raise an error now if the text would outgrow what the model can read."""
        require(max_new_tokens=max_new_tokens)
        if sequences * max_new_tokens > MAX_TOKENS_PER_CALL:
            raise ValueError(
                tr(
                    "{sequences:,} beams, candidates or samples with "
                    "max_new_tokens={max_new_tokens} go past the limit of {limit:,} "
                    "tokens in one call.",
                    sequences=sequences,
                    max_new_tokens=max_new_tokens,
                    limit=MAX_TOKENS_PER_CALL,
                )
            )
        if isinstance(prompt, str):
            raise TypeError(tr("A strategy takes token ids: pass model.encode(prompt)."))
        prompt = split_source(prompt)[1]
        if len(prompt) + max_new_tokens > self.context_length:
            raise ValueError(
                tr(
                    "The prompt's {count} tokens and max_new_tokens={max_new_tokens} go "
                    "past this model's limit of {context_length} tokens. Shorten one of "
                    "them.",
                    count=len(prompt),
                    max_new_tokens=max_new_tokens,
                    context_length=self.context_length,
                )
            )

    def check_same_tokens(self, other: "Model") -> None:
        """Raise an error unless an id means the same to both models, going by a spread of ids."""
        ids = range(0, self.vocab_size, max(1, self.vocab_size // 8))
        if other.vocab_size != self.vocab_size or any(
            self.token_bytes(i) != other.token_bytes(i) for i in ids
        ):
            raise ValueError(
                tr(
                    "{name!r} and {other!r} must have the same tokenizer.",
                    name=self.name,
                    other=other.name,
                )
            )

    def __repr__(self) -> str:
        return f"<model with {self.vocab_size:,} tokens>"


def is_message(item: Any) -> bool:
    return isinstance(item, dict) and all(
        isinstance(item.get(k), str) for k in ("role", "content")
    )


def split_source(tokens: Tokens) -> tuple[tuple[int, ...], Tokens]:
    """(the source, the text that is being continued). Most models have no source."""
    if SOURCE_END not in tokens:
        return (), tokens
    end = tokens.index(SOURCE_END)
    return tuple(tokens[:end]), tokens[end + 1 :]


def prefixes(tokens: Tokens) -> list[Tokens]:
    """[a, b, c] -> [[a], [a, b], [a, b, c]]. A source stays whole, in front of each."""
    start = len(tokens) - len(split_source(tokens)[1])
    return [tokens[:end] for end in range(start + 1, len(tokens) + 1)]
