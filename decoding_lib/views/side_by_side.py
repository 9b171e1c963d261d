"""Two strategies side by side, each with the transformers call that does the same."""

from collections.abc import Callable, Iterator, Mapping
from html import escape
from itertools import zip_longest
from typing import Any

from decoding_lib.engine.passages import legend, passage
from decoding_lib.engine.records import BeamStep, Step
from decoding_lib.engine.results import Result
from decoding_lib.engine.runners import replay
from decoding_lib.generation import plan
from decoding_lib.markup.blocks import bar, block, grid, percent
from decoding_lib.markup.palette import colour
from decoding_lib.models import Model, Tokens
from decoding_lib.views.controls import Seed, menu, slider
from decoding_lib.views.explorer import Explorer
from decoding_lib.views.frames import Frame
from decoding_lib.views.tokens import token_cell

Metrics = Mapping[str, Callable[[Result], float]]


def settings_for(name: str, knobs: dict[str, Any]) -> dict[str, Any]:
    strategies: dict[str, dict[str, Any]] = {
        "greedy": {},
        "beam": {"num_beams": knobs["width"]},
        "random": {"do_sample": True},
        "temperature": {"do_sample": True, "temperature": round(knobs["t"], 2)},
        "top-k": {"do_sample": True, "top_k": knobs["k"]},
        "top-p": {"do_sample": True, "top_p": round(knobs["p"], 2)},
        "contrastive": {
            "penalty_alpha": round(knobs["alpha"], 2),
            "top_k": knobs["candidates"],
        },
    }
    if name == "temperature" and knobs["t"] == 0:  # which transformers refuses
        name = "greedy"
    return {"max_new_tokens": knobs["length"]} | strategies[name]


def transformers_call(settings: dict[str, Any]) -> str:
    # Spell out what transformers would otherwise fill in with a default of its own.
    explicit = (
        {"do_sample": False} | ({"top_k": 0} if settings.get("do_sample") else {}) | settings
    )
    call = f"model.generate(**inputs, {', '.join(f'{k}={v!r}' for k, v in explicit.items())})"
    return call + "  # transformers 4 only" * ("penalty_alpha" in settings)


def growing(model: Model, prompt: Tokens, settings: dict[str, Any]) -> Iterator[list[Step]]:
    """The best text so far, after each step of the strategy that the settings select."""
    strategy, arguments = plan(model, prompt, settings)
    steps: list[Step] = []
    for step in strategy(model, prompt, **arguments):
        if isinstance(step, BeamStep):  # the leader may change anywhere along its length
            leader = max(step.live[:1] + step.finished[:1], key=lambda beam: beam.score(1.0))
            steps = follow(model, prompt, steps, leader.tokens)
        else:
            steps = [*steps, step]
        yield steps
    if isinstance(step, BeamStep) and leader is not step.finished[0]:
        yield follow(model, prompt, steps, step.finished[0].tokens)


def follow(model: Model, prompt: Tokens, known: list[Step], tokens: Tokens) -> list[Step]:
    """The steps along `tokens`, reusing those that it shares with `known`."""
    same = next((i for i, (s, t) in enumerate(zip(known, tokens)) if s.token != t), len(known))
    same = min(same, len(tokens) - 1)
    return known[:same] + replay(model, prompt + tokens[:same], tokens[same:]).steps


def column(frame: Frame, name: str, steps: list[Step], metrics: Metrics) -> str:
    model, at = frame.model, min(frame.at, len(steps) - 1)
    result = Result(model, frame.prompt, steps)
    rows = [
        [
            token_cell(model, each.token, each.token == steps[at].token),
            bar(
                each.prob,
                colour(each.kept, each.token == steps[at].token),
                percent(each.prob),
                130,
            ),
        ]
        for i, each in enumerate(steps[at].candidates)
        if i < 4 or each.token == steps[at].token
    ]
    scores = ", ".join(f"{label} {metric(result):,.2f}" for label, metric in metrics.items())
    scores = scores.replace(" nan", " –")  # the text is still too short to measure
    call = escape(transformers_call(settings_for(name, frame.values)))
    return block(
        f"<b>{name}</b>: {escape(scores)}"
        + block(
            passage(model, frame.prompt, steps, marked=at, breaks=False), "min-height:110px"
        )
        + grid([f"Step {at + 1}", "The model's probability"], rows)
        + block(call, "font-family:monospace;font-size:12px;line-height:1.4"),
        "display:inline-block;width:47%;vertical-align:top;margin-right:2%",
    )


def playground(model: Model, text: str, metrics: Metrics) -> Explorer:
    def decode(prompt: Tokens, **values: Any) -> Iterator[list[list[Step]]]:
        seeded = {"seed": values["seed"]}
        runs = [
            growing(model, prompt, settings_for(values[side], values) | seeded)
            for side in ("left", "right")
        ]
        texts = [next(run) for run in runs]
        yield texts
        for later in zip_longest(*runs):
            texts = [new or old for new, old in zip(later, texts)]
            yield texts

    def view(frame: Frame) -> str:
        sides = zip((frame.values["left"], frame.values["right"]), frame.steps[-1])
        return (
            block("".join(column(frame, name, steps, metrics) for name, steps in sides))
            + legend()
        )

    names = ["greedy", "beam", "random", "temperature", "top-k", "top-p", "contrastive"]
    return Explorer(
        model,
        text,
        decode,
        view,
        left=menu("left", names, "greedy"),
        right=menu("right", names, "top-p"),
        width=slider("beam: width", 1, 8, 4),
        t=slider("temperature", 0, 2, 0.7, 0.05),
        k=slider("top-k: k", 1, 100, 50),
        p=slider("top-p: p", 0, 1, 0.9, 0.01),
        candidates=slider("contrastive: k", 1, 8, 4),
        alpha=slider("contrastive: α", 0, 1, 0.6, 0.05),
        length=slider("new tokens", 1, 80, 32),
        seed=Seed(),
    )
