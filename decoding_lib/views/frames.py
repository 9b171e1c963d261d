"""A Frame is all that an explorer knows at one moment. A view turns it into HTML."""

from collections.abc import Callable
from html import escape
from typing import Any, NamedTuple

from decoding_lib.engine.passages import legend, passage
from decoding_lib.language import tr
from decoding_lib.markup.blocks import block, percent, visible
from decoding_lib.models import Model, Tokens
from decoding_lib.views.picture import Picture
from decoding_lib.views.tokens import candidate_bars


class Frame(NamedTuple):
    model: Model
    typed: str  # in the prompt box
    prompt: Tokens
    values: dict[str, Any]  # of the controls
    steps: list[Any]  # as far as the run has got
    figures: dict[Any, str]  # the last that were drawn
    at: int = 0  # the index of the step to look inside
    done: bool = False  # the run has ended
    settled: bool = False  # and the controls are at rest

    @property
    def step(self) -> Any:
        return self.steps[self.at]

    @property
    def before(self) -> Tokens:
        """The text that the model had read at the step in view."""
        return self.prompt + [step.token for step in self.steps[: self.at]]

    def figure(self, name: Any, draw: Callable[[], Picture]) -> str:
        """Drawing is slow. Until the run settles, the last figure holds the place, faded."""
        if self.settled:
            self.figures[name] = draw().html()
        return block(self.figures.get(name, ""), "" if self.settled else "opacity:0.25")


def heading(frame: Frame, text: str) -> str:
    step = tr("Step {step}.", step=frame.at + 1)
    if frame.done:
        step = tr("Step {step} of {steps}.", step=frame.at + 1, steps=len(frame.steps))
    return block(f"<b>{step}</b> {visible(text, False)}", "margin:6px 0;line-height:1.5")


def last_words(model: Model, tokens: Tokens, length: int = 40) -> str:
    text = "".join(model.pieces(tokens, whole=True))
    return text if len(text) <= length else "…" + text[-length:]


def text_so_far(frame: Frame, **options: Any) -> str:
    # A fixed least height keeps what is below from jumping while the text grows.
    text = passage(frame.model, frame.prompt, frame.steps, marked=frame.at, **options)
    return block(text, "min-height:62px")


def token_view(frame: Frame) -> str:
    """The text, and the distribution at one step."""
    choice = tr(
        "After “{text}” it wrote {token}, to which the model gave {prob} (rank {rank:,}).",
        text=last_words(frame.model, frame.before, 30),
        token=frame.model.label(frame.step.token),
        prob=percent(frame.step.prob),
        rank=frame.step.rank,
    )
    text = text_so_far(frame) + legend(clickable=True)
    return text + heading(frame, choice) + candidate_bars(frame.model, frame.step)


def caption(text: str) -> str:
    return block(escape(text), "font-size:13px;line-height:1.5;margin-top:4px")
