"""Runs inside a lesson's kernel: moves every control of every explorer to both of its ends."""

import asyncio
import gc
import re
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets as widgets

from decoding_lib.views.explorer import Explorer

PROMPTS = ["", "<b>$$x$$</b> & 你好🔥 "]


def open_explorers() -> list[Explorer]:
    found = [each for each in gc.get_objects() if type(each) is Explorer and vars(each)]
    return sorted(found, key=lambda each: each.cells_run)


async def settled(explorer: Explorer) -> str:
    """Wait for the explorer to finish what it is doing, and return its picture."""
    await asyncio.sleep(0.01)
    while explorer.task and not explorer.task.done():
        await asyncio.sleep(0.01)
    return explorer.html


def moves(widget: Any) -> list[Callable[[], None]]:
    """Each end of a control, then back to where it was."""
    if isinstance(widget, widgets.Box):
        return [move for child in widget.children for move in moves(child)]
    if isinstance(widget, widgets.Button):
        return [widget.click]
    if isinstance(widget, widgets.Dropdown):
        values = [value for _, value in widget.options]
    elif isinstance(widget, widgets.Textarea):
        values = [widget.value.replace('"name"', '"title"').replace("negative", "No")]
    elif hasattr(widget, "options"):
        values = [widget.options[0], widget.options[-1]]
    elif hasattr(widget, "max"):
        values = [widget.min, widget.max]
    else:
        return []
    return [partial(setattr, widget, "value", value) for value in [*values, widget.value]]


async def outcome(explorer: Explorer) -> tuple[str, str]:
    """The picture, and the steps less their decimals, which rounding alone can change."""
    picture = await settled(explorer)
    assert explorer.error is None, repr(explorer.error)
    return picture, re.sub(r"-?\d[\d.]*(e-\d+|\.\d+)", "", repr(explorer.frame.steps))


async def has_effect(explorer: Explorer, control: Any) -> bool:
    """A picture may merely print a setting, so a control must change the run as well."""
    outcomes = [await outcome(explorer)]
    for move in moves(control):
        move()
        outcomes.append(await outcome(explorer))
    pictures, runs = map(set, zip(*outcomes))
    return len(pictures) > 1 and (len(runs) > 1 or control is explorer.step_slider)


async def has_effect_somewhere(explorer: Explorer, control: Any) -> bool:
    """A control may wait on another, as a seed does on a temperature above 0."""
    if await has_effect(explorer, control):
        return True
    for other in explorer.controls.values():
        *changes, back = moves(other)
        for change in changes if other is not control else []:
            change()
            if await has_effect(explorer, control):
                back()
                return True
        back()
    return False


async def drive_explorers(explorers: list[Explorer] | None = None) -> int:
    """Returns the number of controls. Fails on any error, or if a control changes nothing."""
    explorers = explorers or open_explorers()
    assert explorers, "The lesson has no explorer."
    count = 0
    for explorer in explorers:
        for name, control in [*explorer.controls.items(), ("step", explorer.step_slider)]:
            assert await has_effect_somewhere(explorer, control), f"{name} changes nothing"
            count += 1
        for prompt in PROMPTS:
            before = await settled(explorer)
            explorer.prompt_box.value = prompt
            picture = await settled(explorer)
            assert explorer.error is None, f"{prompt!r}: {explorer.error!r}"
            assert picture != before and "<b>$$x" not in picture
        explorer.prompt_box.value = "word " * 5000
        assert re.search("limit|上限|必须有 1 到", await settled(explorer))
    return count


def nudge(control: Any) -> None:
    """The smallest move of a slider, or some other change to a control's last part."""
    if isinstance(control, widgets.Box):
        nudge(control.children[-1])
    elif isinstance(control, widgets.IntSlider | widgets.FloatSlider):
        control.value += control.step
    elif isinstance(control, widgets.Textarea):
        control.value += ", other"
    elif isinstance(control, widgets.Dropdown):
        control.index = (control.index + 1) % len(control.options)
    else:
        control.click()


async def time_explorer(prompt: str) -> list[int]:
    """Milliseconds to the first and last picture after a new prompt, then after a control moves."""
    explorer = open_explorers()[0]
    pictures: list[float] = []
    explorer.picture.observe(lambda _: pictures.append(time.perf_counter()), "value")
    explorer.model.forget()
    times = []
    *_, control = explorer.controls.values()
    for change in [
        partial(setattr, explorer.prompt_box, "value", prompt),
        partial(nudge, control),
    ]:
        pictures.clear()
        start = time.perf_counter()
        change()
        await settled(explorer)
        assert explorer.error is None, explorer.error
        times += [round(1000 * (pictures[i] - start)) for i in (0, -1)]
    return times
