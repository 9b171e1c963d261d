"""The playground: two strategies side by side, each with the code that writes its text."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from html import escape
from inspect import signature
from itertools import zip_longest
from typing import Any

import ipywidgets as widgets
import traitlets

from decoding_lib.engine.passages import legend, passage
from decoding_lib.engine.records import BeamStep, Step
from decoding_lib.engine.results import Result
from decoding_lib.engine.runners import Strategy, replay, settled, steps_of
from decoding_lib.generation import NEUTRAL, plan
from decoding_lib.language import tr
from decoding_lib.markup.blocks import block
from decoding_lib.models import Model, Tokens
from decoding_lib.views.calls import our_call, their_call
from decoding_lib.views.controls import Seed, menu, slider, stops
from decoding_lib.views.explorer import Explorer
from decoding_lib.views.frames import Frame, caption
from decoding_lib.views.tokens import candidate_table

Metrics = Mapping[str, Callable[[Result], float]]
Choice = tuple[Strategy | None, dict[str, Any]]  # the learner's strategy if any, and settings


def knobs_of(own: Sequence[Strategy]) -> dict[Any, dict[str, widgets.Widget]]:
    """For each strategy, the controls that apply to it, under the names of their settings."""
    penalty, seed = slider(tr("repetition penalty"), 1, 2, 1, 0.05), Seed()
    return {
        "greedy": {"repetition_penalty": penalty},
        "sampling": {
            "temperature": slider(tr("temperature"), 0, 2, 1, 0.05),
            "top_k": stops(
                tr("top-k (0 is off)"), [0, 1, 2, 3, 5, 10, 20, 40, 50, 100, 1000], 0
            ),
            "top_p": slider(tr("top-p (1 is off)"), 0, 1, 0.9, 0.01),
            "min_p": slider(tr("min-p (0 is off)"), 0, 1, 0, 0.01),
            "repetition_penalty": penalty,
            "seed": seed,
        },
        "beam search": {
            "num_beams": slider(tr("width"), 2, 8, 4),
            "length_penalty": slider(tr("length penalty"), -1, 3, 1, 0.25),
            "no_repeat_ngram_size": slider(tr("n-gram ban"), 0, 5, 0),
        },
        "contrastive": {
            "top_k": slider("k", 1, 8, 4),
            "penalty_alpha": slider("α", 0.05, 1, 0.6, 0.05),
        },
    } | {each: {"seed": seed} if "seed" in signature(each).parameters else {} for each in own}


class Side(widgets.VBox):
    """A menu of strategies above the chosen one's controls. The value is a Choice."""

    value: Any = traitlets.Tuple()

    def __init__(self, label: str, start: str, own: Sequence[Strategy]) -> None:
        super().__init__(layout={"width": "400px"})
        names = [tr("greedy"), tr("sampling"), tr("beam search"), tr("contrastive")]
        self.knobs = knobs_of(own)
        options = dict(zip([*names, *(f"{each.__name__}()" for each in own)], self.knobs))
        self.strategy, self.length = (
            menu(label, options, start),
            slider(tr("new tokens"), 1, 80, 32),
        )
        parts = {self.strategy, self.length}.union(*map(dict.values, self.knobs.values()))
        for part in parts:
            part.observe(self.update, "value")
        self.update()

    def update(self, _: Any = None) -> None:
        chosen = self.strategy.value
        self.children = [self.strategy, self.length, *self.knobs[chosen].values()]
        values = {name: round(knob.value, 2) for name, knob in self.knobs[chosen].items()}
        settings = {"do_sample": True} if chosen == "sampling" else {}
        settings |= {name: value for name, value in values.items() if value != NEUTRAL[name]}
        own = chosen if callable(chosen) else None
        self.value = own, settings | {"max_new_tokens": self.length.value}


def growing(model: Model, prompt: Tokens, choice: Choice) -> Iterator[list[Step]]:
    """The best text so far, after each step of the strategy."""
    own, settings = choice
    if own:
        run = steps_of(own, model, prompt, settled(own, settings))
    else:
        strategy, arguments = plan(model, prompt, settings)
        run = strategy(model, prompt, **arguments)
    steps: list[Step] = []
    step: Any = None
    for step in run:
        if isinstance(step, BeamStep):  # the leader may change anywhere along its length
            steps = follow(model, prompt, steps, (step.live or step.finished)[0].tokens)
        else:
            steps = [*steps, step]
        yield steps
    if isinstance(step, BeamStep):
        yield follow(model, prompt, steps, step.finished[0].tokens)
    elif not steps:
        raise ValueError(tr("The strategy yielded no steps."))


def follow(model: Model, prompt: Tokens, known: list[Step], tokens: Tokens) -> list[Step]:
    """The steps along `tokens`, reusing those that it shares with `known`."""
    same = next((i for i, (s, t) in enumerate(zip(known, tokens)) if s.token != t), len(known))
    same = min(same, len(tokens) - 1)
    return known[:same] + replay(model, prompt + tokens[:same], tokens[same:]).steps


def side_cells(frame: Frame, steps: list[Step], metrics: Metrics) -> list[str]:
    model, at = frame.model, min(frame.at, len(steps) - 1)
    result = Result(model, frame.prompt, steps)
    scores = ", ".join(f"{label} {metric(result):,.2f}" for label, metric in metrics.items())
    return [
        block(passage(model, frame.prompt, steps, marked=at), "min-height:110px"),
        caption(scores.replace(" nan", " –")),  # the text may still be too short to measure
        block(f"<b>{escape(tr('Step {step}.', step=at + 1))}</b>")
        + candidate_table(model, steps[at], steps[at].token, rows=3, width=60),
    ]


def playground(
    model: Model,
    text: str,
    metrics: Metrics,
    own: Sequence[Strategy] = (),
    wrap: Callable[[str], Any] = str,
) -> Explorer:
    """`own` lists strategies of your own, as `dl.run` takes them, to add to each side's menu."""
    if not all(getattr(each, "__name__", "").isidentifier() for each in own):
        raise TypeError(
            tr("Define each strategy with def, so that the printed code can name it.")
        )

    def decode(prompt: Tokens, left: Choice, right: Choice) -> Iterator[list[list[Step]]]:
        runs = [growing(model, prompt, choice) for choice in (left, right)]
        texts = [next(run) for run in runs]
        yield texts
        for later in zip_longest(*runs):
            texts = [new or old for new, old in zip(later, texts)]
            yield texts

    def view(frame: Frame) -> str:
        prompt = wrap(frame.typed)
        sides = [
            [
                *side_cells(frame, steps, metrics),
                our_call(prompt, *choice),
                their_call(model, prompt, *choice),
            ]
            for steps, choice in zip(frame.steps[-1], frame.values.values())
        ]
        cell = "display:inline-block;vertical-align:top;width:390px;margin-right:14px"
        rows = ["".join(block(html, cell) for html in pair) for pair in zip(*sides)]
        return "".join(map(block, [rows[0], legend(clickable=True), *rows[1:]]))

    left, right = Side(tr("left"), "greedy", own), Side(tr("right"), "sampling", own)
    return Explorer(model, text, decode, view, wrap=wrap, left=left, right=right)
