"""The explorer in which the learner picks each token by clicking it."""

from collections.abc import Callable, Iterable
from typing import Any

import ipywidgets as widgets
import traitlets
from torch import Tensor

from decoding_lib.engine.passages import PROMPT_TOKENS_SHOWN, passage
from decoding_lib.language import tr
from decoding_lib.models import Model, Tokens
from decoding_lib.views.controls import button
from decoding_lib.views.explorer import LAST, Explorer
from decoding_lib.views.frames import Frame, heading
from decoding_lib.views.tokens import ROWS_SHOWN, candidate_bars, token_chips


class Picks(widgets.HBox):
    """A button for each candidate. The value is the tokens that have been picked so far."""

    value: Any = traitlets.Tuple()

    def __init__(self) -> None:
        self.before: Tokens = []
        self.offered: Tokens = []
        self.buttons = [button("", lambda i=i: self.pick(i)) for i in range(ROWS_SHOWN)]
        label = widgets.Label(
            tr("click to append"),
            layout={"width": "120px", "justify_content": "flex-end", "display": "flex"},
        )
        super().__init__(
            [label, *self.buttons], layout={"width": "100%", "flex_flow": "row wrap"}
        )

    def offer(self, before: Tokens, labels: dict[int, str]) -> None:
        self.before, self.offered = before, list(labels)
        for one, label in zip(self.buttons, [*labels.values()] + [""] * ROWS_SHOWN):
            one.description, one.disabled = label, not label

    def pick(self, place: int) -> None:
        if place < len(self.offered):
            self.value = (*self.before, self.offered[place])


def be_the_decoder(model: Model, text: str, loop: Callable[..., Iterable[int]]) -> Explorer:
    """`loop(model, prompt, choose, max_new_tokens)` is the lesson's decoding loop."""
    picks = Picks()

    def decode(prompt: Tokens, picked: tuple[int, ...]) -> Iterable[int]:
        start = len(prompt)

        def choose(logits: Tensor, tokens: Tokens) -> int:
            place = max(0, len(tokens) - start)
            return picked[place] if place < len(picked) else int(logits.argmax())

        model.check_room(prompt, len(picked) + 1)
        return loop(model, prompt, choose, len(picked) + 1)  # one more, to see what comes next

    def view(frame: Frame) -> str:
        written = frame.steps[: len(frame.values["picked"])]
        before = [step.token for step in written[: frame.at]]
        leaders = frame.step.candidates[:ROWS_SHOWN]
        if frame.done:
            has_room = len(frame.prompt) + len(before) + 1 < model.context_length
            picks.offer(before, {c.token: model.label(c.token) for c in leaders if has_room})
        return (
            passage(model, frame.prompt, written, marked=frame.at)
            + heading(frame, tr("The model reads these tokens:"))
            + token_chips(model, (frame.prompt + before)[-PROMPT_TOKENS_SHOWN:]).html
            + candidate_bars(model, frame.step, mark_chosen=frame.at < len(written))
        )

    explorer = Explorer(model, text, decode, view, step=LAST, picked=picks)

    def show_latest(*_: Any) -> None:
        explorer.go_to(LAST)

    def start_over(_: Any) -> None:
        picks.offer([], {})  # the buttons belong to the old prompt until the new one is drawn
        picks.value = ()

    for one in picks.buttons:
        one.on_click(show_latest)
    explorer.prompt_box.observe(start_over, "value")
    return explorer
