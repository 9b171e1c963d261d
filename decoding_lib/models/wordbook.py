"""What a pickled result keeps of its model: how to spell the tokens that it mentions."""

from collections.abc import Iterable, Sequence

from torch import Tensor

from decoding_lib.language import tr
from decoding_lib.models.base import Model, Tokens


class Wordbook(Model):
    def __init__(self, model: Model, ids: Iterable[int], text: Tokens) -> None:
        self.name, self.vocab_size, self.end_ids = model.name, model.vocab_size, model.end_ids
        self.spellings = {i: (model.token_bytes(i), model.label(i)) for i in ids}
        self.texts = {tuple(text): model.decode(text)}

    def token_bytes(self, token: int) -> bytes:
        return self.spellings[token][0]

    def label(self, token: int) -> str:
        return self.spellings[token][1]

    def decode(self, tokens: Tokens) -> str:
        return self.texts.get(tuple(tokens), "".join(self.pieces(tokens, whole=True)))

    def absent(self) -> ValueError:
        return ValueError(
            tr("A saved result has no model. Load {name!r}, and use dl.replay.", name=self.name)
        )

    def logits(self, sequences: Sequence[Tokens]) -> Tensor:
        raise self.absent()

    def vectors(self, sequences: Sequence[Tokens]) -> Tensor:
        raise self.absent()

    def tokenize(self, text: str, starts_text: bool) -> Tokens:
        raise self.absent()
