"""The one widget helper: a prompt box and controls above a picture that follows them."""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import ipywidgets as widgets

from decoding_lib.engine.runners import recorded
from decoding_lib.exercises.stand_ins import noting_authors
from decoding_lib.language import tr
from decoding_lib.limits import MAX_SEQUENCE_TOKENS
from decoding_lib.markup.blocks import note
from decoding_lib.markup.palette import PENALTY
from decoding_lib.models import Model
from decoding_lib.views import kernel
from decoding_lib.views.controls import slider, text_box
from decoding_lib.views.frames import Frame, token_view

FRAME_SECONDS = 0.04  # more frames than this would only queue up in the browser
PAUSE_SECONDS = 0.003  # lets the kernel read the changes that are waiting
SETTLE_SECONDS = 0.05  # a slider that is still moving will have moved again by then
LAST = MAX_SEQUENCE_TOKENS  # as a step number: whichever step is the latest
# No core widget reports a click on HTML, so a click types the token's step into a hidden box.
ON_CLICK = (
    "const token = event.target.closest('[data-step]');"
    "const box = this.closest('.decoding-explorer').querySelector('.clicked-step input');"
    "if (token) { box.value = token.dataset.step;"
    "box.dispatchEvent(new Event('change', {bubbles: true})) }"
)
Pauses = Iterator[float]  # work in slices, with the seconds to wait after each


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
        wrap: Callable[[str], Any] = str,
        **controls: widgets.Widget,
    ) -> None:
        self.model, self.decode, self.view, self.wrap = model, decode, view, wrap
        self.controls, self.wanted_step = controls, step
        self.prompt_box = text_box(tr("prompt"), text)
        self.step_slider = slider(tr("look at step"), 1, 1, 1)
        self.clicked = widgets.IntText(layout={"display": "none"}).add_class("clicked-step")
        self.waiting, self.picture = widgets.HTML(), widgets.HTML()
        panel = widgets.HBox(
            [*controls.values(), self.step_slider], layout={"flex_flow": "row wrap"}
        )
        parts = [self.prompt_box, panel, self.clicked, self.waiting, self.picture]
        self.widget = widgets.VBox(parts).add_class("mathjax_ignore")
        self.widget.add_class("decoding-explorer")

        self.frame = Frame(model, text, [], {}, [], {})
        self.html = ""
        self.error: BaseException | None = None
        self.authors: dict[str, str] = {}  # whose version of each Build step ran
        self.task: asyncio.Task[None] | None = None
        self.moving_slider = False
        self.loop = None
        kernel.until_cell_reruns(self.close)
        self.restart()  # with no loop yet this runs to the end, so the cell has a picture to store
        if isinstance(self.error, KeyboardInterrupt):
            raise self.error
        self.loop = kernel.background_loop()
        for control in [self.prompt_box, *controls.values()]:
            control.observe(self.on_change, "value")
        self.step_slider.observe(self.on_step, "value")
        self.clicked.observe(self.on_click, "value")

    def close(self) -> None:
        """Let go of the widgets and the model, although IPython still holds this object."""
        if self.task:
            self.task.cancel()
        # Another cell may have made these, and use them again.
        for control in self.controls.values():
            with suppress(KeyError, ValueError):  # if it was interrupted before it watched them
                control.unobserve(self.on_change, "value")
        for own in [self.widget, self.step_slider, *self.widget.children]:
            own.close()
        vars(self).clear()

    def soon(self, action: Callable[[], None]) -> None:
        """Observers may be called on another thread, and the model belongs to the kernel's."""
        if self.loop:
            self.loop.call_soon_threadsafe(action)
        else:
            action()

    def on_change(self, _: Any) -> None:
        self.soon(self.restart)

    def on_step(self, change: Any) -> None:
        if not self.moving_slider:
            self.go_to(change["new"])

    def on_click(self, change: Any) -> None:
        if change["new"]:
            self.clicked.value = 0  # so that the same token can be clicked again
            self.go_to(change["new"])

    def go_to(self, step: int) -> None:
        at_the_end = self.frame.done and step >= len(self.frame.steps)
        self.wanted_step = LAST if at_the_end else step  # which stays the end in a longer run
        self.soon(self.look)

    def restart(self) -> None:
        self.frame = self.frame._replace(done=False)
        self.cells_run = kernel.cells_run()
        self.play(self.frames_of_run())

    def look(self) -> None:
        if self.error or self.cells_run != kernel.cells_run():  # a function may have changed
            self.restart()
        elif self.frame.done:  # a run in progress shows the step by itself
            self.play(self.settle())

    def play(self, frames: Pauses) -> None:
        """Replace whatever is playing."""
        if self.task:
            self.task.cancel()
        if self.loop:
            self.task = self.loop.create_task(self.stream(self.reporting_errors(frames)))
        else:
            list(self.reporting_errors(frames))

    async def stream(self, frames: Pauses) -> None:
        await asyncio.sleep(PAUSE_SECONDS)
        for pause in frames:
            await asyncio.sleep(pause)

    def reporting_errors(self, frames: Pauses) -> Pauses:
        self.error = None
        try:
            while True:
                # Not across the yield: cells run there.
                with noting_authors(self.authors), kernel.interruptible(self.waiting):
                    pause = next(frames, None)
                if pause is None:
                    return
                yield pause
        except (Exception, KeyboardInterrupt) as error:  # bad input, or the learner's own slip
            self.error = error
            self.show(note(kernel.explain(error), PENALTY))

    def frames_of_run(self) -> Pauses:
        typed = self.prompt_box.value
        prompt = self.model.encode(self.wrap(typed))
        values = {name: control.value for name, control in self.controls.items()}
        self.frame = Frame(self.model, typed, prompt, values, [], self.frame.figures)
        self.authors.clear()
        steps = recorded(self.model, prompt, self.decode(list(prompt), **values))
        next_frame = 0.0
        for step in islice(steps, MAX_SEQUENCE_TOKENS):
            self.frame.steps.append(step)
            if time.monotonic() >= next_frame:
                self.draw()
                next_frame = time.monotonic() + FRAME_SECONDS
                yield PAUSE_SECONDS
        if not self.frame.steps:
            raise ValueError(tr("The strategy yielded no steps."))
        self.frame = self.frame._replace(done=True)
        yield from self.settle()

    def settle(self) -> Pauses:
        """Answer at once, and draw any figures if nothing more has changed a moment later."""
        self.moving_slider = True
        self.step_slider.max = len(self.frame.steps)
        self.step_slider.value = min(self.wanted_step, len(self.frame.steps))
        self.moving_slider = False
        if self.loop:
            self.draw()
            yield SETTLE_SECONDS
        self.draw(settled=True)

    def draw(self, settled: bool = False) -> None:
        index = min(self.wanted_step, len(self.frame.steps)) - 1
        self.frame = self.frame._replace(at=index, settled=settled)
        picture = self.view(self.frame)  # first, as a view may run a Build step too
        notes = [*self.authors.values()]
        if str(self.wrap(self.frame.typed)).endswith(" "):
            notes.append(
                tr(
                    "The prompt ends in a space (␣). Most tokens begin with their own space, so "
                    "the model has rarely seen one alone, and its predictions will look odd."
                )
            )
        self.show("".join(map(note, notes)) + picture)

    def show(self, html: str) -> None:
        self.html, self.picture.value = html, f'<div onclick="{ON_CLICK}">{html}</div>'

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        """The live widget, and a still of it for readers who have no kernel."""
        live = {"version_major": 2, "version_minor": 0, "model_id": self.widget.model_id}
        still = tr(
            "A still picture. To get the controls, click this cell, "
            "choose Run ▸ Run All Above Selected Cell, and then run it."
        )
        state = f"Explorer failed: {self.error}" if self.error else "Explorer."
        return {
            "application/vnd.jupyter.widget-view+json": live,
            "text/html": note(still) + self.html,
            "text/plain": " ".join([state, *self.authors.values()]),
        }
