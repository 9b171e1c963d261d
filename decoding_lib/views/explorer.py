"""The one widget helper: a prompt box and controls above a picture that follows them."""

import asyncio
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

import ipywidgets as widgets

from decoding_lib.engine.runners import recorded
from decoding_lib.exercises.stand_ins import noting_authors
from decoding_lib.limits import MAX_SEQUENCE_TOKENS
from decoding_lib.markup.blocks import note
from decoding_lib.markup.palette import PENALTY
from decoding_lib.models import Model
from decoding_lib.views.controls import sizes, slider
from decoding_lib.views.frames import Frame, token_view

FRAME_SECONDS = 0.04  # more frames than this would only queue up in the browser
PAUSE_SECONDS = 0.003  # lets the kernel read the changes that are waiting
LAST = MAX_SEQUENCE_TOKENS  # as a step number: whichever step is the latest
TRAILING_SPACE = (
    "The prompt ends in a space (␣). Most tokens begin with their own space, so the model "
    "has rarely seen one alone, and its predictions will look odd."
)


def background_loop() -> asyncio.AbstractEventLoop | None:
    """The kernel's event loop, where the page can be trusted to show updates made from it."""
    try:
        return None if "google.colab" in sys.modules else asyncio.get_running_loop()
    except RuntimeError:
        return None


class Explorer:
    """Runs `decode(prompt, **values)` on every change, and shows its steps as they come.

    `controls` are widgets, named after the parameters of `decode`. `view` turns a Frame into
    HTML. `wrap` turns what the learner typed into the model's prompt.
    """

    def __init__(
        self,
        model: Model,
        text: str,
        decode: Callable[..., Iterable[Any]],
        view: Callable[[Frame], str] = token_view,
        step: int = 1,
        wrap: Callable[[str], str] = str,
        **controls: widgets.Widget,
    ) -> None:
        self.model, self.decode, self.view, self.wrap = model, decode, view, wrap
        self.controls, self.wanted_step = controls, step
        wide = sizes() | {"layout": {"width": "784px", "max_width": "98%"}}
        self.prompt_box = widgets.Textarea(text, description="prompt", rows=2, **wide)
        self.step_slider = slider("look at step", 1, 1, 1)
        self.picture = widgets.HTML()
        panel = widgets.HBox(
            [*controls.values(), self.step_slider], layout={"flex_flow": "row wrap"}
        )
        self.widget = widgets.VBox([self.prompt_box, panel, self.picture])
        self.widget.add_class("mathjax_ignore").add_class("decoding-explorer")

        self.frame = Frame(model, [], {}, [], 0, False)
        self.error: Exception | None = None
        self.authors: dict[str, str] = {}  # whose version of each Build step ran
        self.task: asyncio.Task[None] | None = None
        self.moving_slider = False
        self.loop = None
        self.restart()  # with no loop yet this runs to the end, so the cell has a picture to store
        self.loop = background_loop()
        for control in [self.prompt_box, *controls.values()]:
            control.observe(lambda _: self.soon(self.restart), "value")
        self.step_slider.observe(self.on_step, "value")

    def soon(self, action: Callable[[], None]) -> None:
        """Observers may be called on another thread, and the model belongs to the kernel's."""
        if self.loop:
            self.loop.call_soon_threadsafe(action)
        else:
            action()

    def on_step(self, change: Any) -> None:
        if not self.moving_slider:
            self.wanted_step = change["new"]
            self.soon(self.look)

    def restart(self) -> None:
        self.frame = self.frame._replace(done=False)
        self.play(self.frames_of_run())

    def look(self) -> None:
        if self.frame.done:  # a run in progress shows the step by itself
            self.play(self.redraw())

    def play(self, frames: Iterator[None]) -> None:
        """Replace whatever is playing."""
        if self.task:
            self.task.cancel()
        if self.loop:
            self.task = self.loop.create_task(self.stream(self.reporting_errors(frames)))
        else:
            list(self.reporting_errors(frames))

    async def stream(self, frames: Iterator[None]) -> None:
        await asyncio.sleep(PAUSE_SECONDS)
        for _ in frames:
            await asyncio.sleep(PAUSE_SECONDS)

    def reporting_errors(self, frames: Iterator[None]) -> Iterator[None]:
        self.error = None
        try:
            while True:
                with noting_authors(self.authors):  # not across the yield: cells run there
                    if next(frames, "ended"):
                        return
                yield
        except Exception as error:  # bad input, or a slip in the learner's own function
            self.error = error
            kind = "" if type(error) is ValueError else f"{type(error).__name__}: "
            self.picture.value = note(f"{kind}{error}", PENALTY)

    def frames_of_run(self) -> Iterator[None]:
        prompt = self.model.encode(self.wrap(self.prompt_box.value))
        values = {name: control.value for name, control in self.controls.items()}
        self.frame = Frame(self.model, prompt, values, [], 0, False)
        self.authors.clear()
        next_frame, steps = (
            0.0,
            recorded(self.model, prompt, self.decode(list(prompt), **values)),
        )
        for step in islice(steps, MAX_SEQUENCE_TOKENS):
            self.frame.steps.append(step)
            if time.monotonic() >= next_frame:
                self.draw()
                next_frame = time.monotonic() + FRAME_SECONDS
                yield
        if not self.frame.steps:
            raise ValueError("The strategy yielded no steps.")
        self.frame = self.frame._replace(done=True)
        self.moving_slider = True
        self.step_slider.max = len(self.frame.steps)
        self.step_slider.value = min(self.wanted_step, len(self.frame.steps))
        self.moving_slider = False
        self.draw()

    def redraw(self) -> Iterator[None]:
        self.draw()
        yield

    def draw(self) -> None:
        index = min(self.wanted_step, len(self.frame.steps)) - 1
        self.frame = self.frame._replace(at=index)
        trailing_space = self.wrap(self.prompt_box.value).endswith(" ")
        notes = [*self.authors.values()] + [TRAILING_SPACE] * trailing_space
        self.picture.value = "".join(map(note, notes)) + self.view(self.frame)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        """The live widget, and a still of it for readers who have no kernel."""
        live = {"version_major": 2, "version_minor": 0, "model_id": self.widget.model_id}
        names = ", ".join(["prompt", *self.controls, "step"])
        still = note(
            f"A still picture. To get the controls ({names}), click this cell, "
            "choose Run ▸ Run All Above Selected Cell, and then run it."
        )
        state = f"Explorer failed: {self.error}" if self.error else "Explorer."
        return {
            "application/vnd.jupyter.widget-view+json": live,
            "text/html": still + self.picture.value,
            "text/plain": " ".join([state, *self.authors.values()]),
        }
