"""A finished continuation, which shows itself in a notebook as coloured text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from decoding_lib.engine.passages import legend, passage
from decoding_lib.engine.records import Step
from decoding_lib.language import tr
from decoding_lib.markup.blocks import Html, block
from decoding_lib.models import Model, Tokens
from decoding_lib.models.wordbook import Wordbook


@dataclass(frozen=True, repr=False)
class Result:
    model: Model
    prompt: Tokens
    steps: list[Step]
    score: float | None = None  # what beam search ranked it by
    stop_string: str | None = None  # the one that ended it
    at_limit: bool = True  # it has as many tokens as it was allowed

    @property
    def token_ids(self) -> Tokens:
        """The new tokens, end-of-text included if it was reached."""
        return [step.token for step in self.steps]

    @property
    def text(self) -> str:
        """The continuation alone, without special tokens."""
        return self.model.decode(self.token_ids)

    @property
    def logprob(self) -> float:
        """The log of the continuation's probability under the model, without filters."""
        return sum(step.logprob for step in self.steps)

    @property
    def finished(self) -> bool:
        """True if it reached end-of-text."""
        return bool(self.steps) and self.steps[-1].token in self.model.end_ids

    @property
    def finish_reason(self) -> str:
        """ "end_of_text", "stop_string", "length", or "strategy" if that stopped by itself."""
        if self.finished:
            return "end_of_text"
        return "stop_string" if self.stop_string else "length" if self.at_limit else "strategy"

    def rows(self) -> list[dict[str, Any]]:
        """A plain dict for each new token, for pandas.DataFrame or json.dumps."""
        texts = self.model.pieces(self.prompt + self.token_ids, whole=True)[len(self.prompt) :]
        return [
            {"step": i, "token_id": s.token, "text": text, "prob": s.prob, "rank": s.rank}
            for i, (s, text) in enumerate(zip(self.steps, texts), 1)
        ]

    def by_rank(self) -> Html:
        """The text coloured by each token's rank, in place of its probability."""
        html = passage(self.model, self.prompt, self.steps, by="rank")
        return Html(html + legend("rank"), self.text)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds plain data: in place of the model, the spelling of our own tokens."""
        listed = {each.token for step in self.steps for each in step.candidates}
        words = Wordbook(self.model, {*self.prompt, *listed}, self.token_ids)
        return vars(self) | {"model": words}

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return Results([self])._repr_html_()


class Results(list[Result]):
    """A list of results that shows them one below the other."""

    def rows(self) -> list[dict[str, Any]]:
        return [{"result": i} | row for i, each in enumerate(self) for row in each.rows()]

    def _repr_html_(self) -> str:
        passages = (passage(each.model, each.prompt, each.steps) for each in self)
        return "".join(passages) + legend()

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text("\n---\n".join(each.text for each in self))


def compare(results: Mapping[Any, Result | Sequence[Result]]) -> Html:
    """Show results, or lists of them, one below the other under their labels."""
    if not isinstance(results, Mapping):
        raise TypeError(
            tr('compare takes a dict of labels and results: compare({"a": result}).')
        )
    html, plain = "", []
    for label, group in results.items():
        html += block(escape(str(label)), "font-size:13px;font-style:italic;margin-top:8px")
        for each in group if isinstance(group, Sequence) else [group]:
            if not isinstance(each, Result):
                raise TypeError(
                    tr("{label!r} must label a result, such as dl.run gives.", label=label)
                )
            html += passage(each.model, each.prompt, each.steps)
            plain.append(f"[{label}]{each.text}")
    return Html(html + legend(), "\n".join(plain))
