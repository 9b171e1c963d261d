"""Controls for explorers: core ipywidgets that work in versions 7.7 and 8. Each has a `value`."""

from collections.abc import Mapping, Sequence
from typing import Any

import ipywidgets as widgets
import traitlets

from decoding_lib.language import tr
from decoding_lib.limits import MAX_SEED


def sizes() -> dict[str, Any]:
    return {"style": {"description_width": "120px"}, "layout": {"width": "390px"}}


def slider(
    label: str, low: float, high: float, value: float, step: float = 1
) -> widgets.Widget:
    """A slider of whole numbers, or of fractions if `step` is a float."""
    kind = widgets.FloatSlider if isinstance(step, float) else widgets.IntSlider
    return kind(value=value, min=low, max=high, step=step, description=label, **sizes())


def stops(label: str, options: Sequence[Any], value: Any) -> widgets.Widget:
    """A slider over a list of values, for a setting that spans orders of magnitude."""
    return widgets.SelectionSlider(
        options=list(options), value=value, description=label, **sizes()
    )


def menu(
    label: str, options: Sequence[str] | Mapping[str, Any], value: Any = None
) -> widgets.Widget:
    """A list of names to choose from, or {what the menu shows: its value}."""
    pairs = [*options.items()] if isinstance(options, Mapping) else [*zip(options, options)]
    start = pairs[0][1] if value is None else value
    return widgets.Dropdown(options=pairs, value=start, description=label, **sizes())


def text_box(label: str, text: str, rows: int = 2) -> widgets.Widget:
    wide = sizes() | {"layout": {"width": "784px", "max_width": "98%"}}
    return widgets.Textarea(text, description=label, rows=rows, **wide)


def button(label: str, action: Any) -> widgets.Button:
    made = widgets.Button(description=label, layout={"width": "auto"})
    made.on_click(lambda _: action())
    return made


class Seed(widgets.HBox):
    """A seed, with a button that moves on to the next one."""

    value = traitlets.Int(0)

    def __init__(self, value: int = 0) -> None:
        look = sizes() | {"layout": {"width": "230px"}}
        box = widgets.BoundedIntText(
            value=value, min=0, max=MAX_SEED, description=tr("seed"), **look
        )
        again = button(
            tr("Draw again"), lambda: setattr(box, "value", (box.value + 1) % (MAX_SEED + 1))
        )
        super().__init__([box, again], layout={"width": "394px"})
        traitlets.link((box, "value"), (self, "value"))


class Order(widgets.HBox):
    """Names in an order. Clicking one moves it a place earlier, or from the front to the back."""

    value: Any = traitlets.Tuple()

    def __init__(self, label: str, names: Sequence[str]) -> None:
        self.buttons = [button("", lambda i=i: self.move(i)) for i in range(len(names))]
        super().__init__([widgets.Label(label), *self.buttons], layout={"width": "100%"})
        self.value = tuple(names)

    def move(self, place: int) -> None:
        names = list(self.value)
        name = names.pop(place)
        names.insert(place - 1 if place else len(names), name)
        self.value = tuple(names)

    @traitlets.observe("value")
    def relabel(self, _: Any) -> None:
        for place, (one, name) in enumerate(zip(self.buttons, self.value), 1):
            one.description = f"{place}. {name}"
