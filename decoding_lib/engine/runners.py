"""Run a strategy on text, and gather its steps into results."""

import operator
import reprlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from inspect import Parameter, signature
from itertools import islice
from typing import Any, TypeVar

from decoding_lib.engine.batching import lockstep
from decoding_lib.engine.filtering import Filters, apply_filters, as_list
from decoding_lib.engine.records import BeamStep, Distribution, Step, describe, record
from decoding_lib.engine.results import Result, Results
from decoding_lib.language import tr
from decoding_lib.limits import require
from decoding_lib.models import Model, Tokens
from decoding_lib.models.base import Chat

Prompt = str | Chat | Tokens
Strategy = Callable[..., Iterable[Any]]
Item = TypeVar("Item")
USUAL_LIMIT = 20  # new tokens
REPLAY_BATCH = 64  # rows of logits held at once


def as_tokens(model: Model, prompt: Any) -> Tokens:
    if not isinstance(prompt, list) or any(isinstance(each, dict) for each in prompt):
        return model.encode(prompt)
    model.check_sequences([tokens := model.as_prompt(prompt)])
    return tokens


def recorded(model: Model, prompt: Tokens, items: Iterable[Any]) -> Iterator[Any]:
    """Turn each bare token id into a Step. The model has its row cached, so that is cheap."""
    text = list(prompt)
    for item in items:
        if hasattr(item, "__index__"):
            model.check_sequences([model.as_prompt([token := operator.index(item)])])
            item = record(token, model.logits([text])[0])
        if isinstance(item, Step):
            text.append(item.token)
        yield item


def limit_of(model: Model, prompt: Tokens, settings: dict[str, Any]) -> int:
    return settings.get("max_new_tokens", max(1, model.context_length - len(prompt)))


def steps_of(
    strategy: Strategy,
    model: Model,
    prompt: Tokens,
    settings: dict[str, Any],
    kinds: Any = Step,
) -> Iterator[Any]:
    """The strategy's steps, cut off at the limit even if it would go on."""
    limit = limit_of(model, prompt, settings)
    if "max_new_tokens" in settings:
        model.check_room(prompt, limit)
    items = strategy(model, list(prompt), **settings)
    if not isinstance(items, Iterable):
        raise TypeError(
            tr(
                "A strategy must yield its tokens, not return {items}.",
                items=reprlib.repr(items),
            )
        )
    for step in islice(recorded(model, prompt, items), limit):
        if not isinstance(step, kinds):
            raise TypeError(
                tr(
                    "This needs a strategy that yields one token a step, not {step}. For "
                    "beams use dl.run_beams, and for best_of_n dl.last.",
                    step=type(step).__name__,
                )
            )
        yield step


def settled(strategy: Strategy, settings: dict[str, Any]) -> dict[str, Any]:
    """The settings given, over those bound by `partial`, over the strategy's own defaults."""
    parameters = signature(strategy).parameters
    defaults = {
        name: usual if parameters[name].default is Parameter.empty else parameters[name].default
        for name, usual in [("max_new_tokens", USUAL_LIMIT), ("seed", 0)]
        if name in parameters
    }
    settings = defaults | getattr(strategy, "keywords", {}) | settings
    return settings | (
        {"filters": as_list(settings["filters"])} if "filters" in settings else {}
    )


def run(strategy: Strategy, model: Model, prompt: Prompt, **settings: Any) -> Result:
    """Run a strategy that yields one token a step, as an id or a Step, to its end."""
    tokens = as_tokens(model, prompt)
    if not isinstance(settings.get("seed", ()), tuple):
        require(seed=settings["seed"])
    settings = settled(strategy, settings)
    steps = list(steps_of(strategy, model, tokens, settings))
    return Result(
        model, tokens, steps, at_limit=len(steps) == limit_of(model, tokens, settings)
    )


def run_many(
    strategy: Strategy,
    model: Model,
    prompts: Sequence[Prompt],
    max_new_tokens: int | None = None,
    seed: int | None = None,
    **settings: Any,
) -> Results:
    """Run a strategy on each prompt, in batches. For n samples, pass `[prompt] * n`.

    A beam search gives each prompt's best beam.
    If the strategy draws, run number i draws from its own stream, (seed, i). Stream (seed, 0) is
    the plain seed's, so the first result is the one that `run` gives.
    """
    if isinstance(prompts, str) or any(isinstance(each, dict) for each in prompts):
        raise TypeError(tr("prompts must be a list. For n samples of one, pass [prompt] * n."))
    settings = {"max_new_tokens": USUAL_LIMIT} | settled(strategy, settings)
    if max_new_tokens is not None:
        settings["max_new_tokens"] = max_new_tokens
    seed = (settings.get("seed") or 0) if seed is None else seed
    require(samples=len(prompts), seed=seed)
    encoded = [as_tokens(model, prompt) for prompt in prompts]
    parameters = signature(strategy).parameters
    kinds = {each.kind for each in parameters.values()}
    takes_seed = "seed" in settings or Parameter.VAR_KEYWORD in kinds

    def start(i: int) -> Iterator[Step | BeamStep]:
        stream = {"seed": (seed, i)} if takes_seed else {}
        return steps_of(strategy, model, encoded[i], settings | stream, Step | BeamStep)

    limit, filters = settings["max_new_tokens"], settings.get("filters", [])
    width = settings.get("width", parameters["width"].default if "width" in parameters else 1)
    width = width if isinstance(width, int) else 1  # it only sizes the batches
    traces = last(lockstep(model, encoded, start, limit, filters, width))
    return Results(
        beam_results(model, tokens, steps[-1], 1)[0]
        if steps and isinstance(steps[-1], BeamStep)
        else Result(model, tokens, steps, at_limit=len(steps) == limit)
        for tokens, steps in zip(encoded, traces)
    )


def last(items: Iterable[Item]) -> Item:
    """Run a generator to its end, and return the last thing that it yielded."""
    return deque(items, maxlen=1).pop()


def run_beams(
    search: Strategy, model: Model, prompt: Prompt, results: int | None = None, **settings: Any
) -> Results:
    """Run a beam search and return its finished beams, best first: all, or `results` of them."""
    tokens = as_tokens(model, prompt)
    end = last(search(model, list(tokens), **settings))
    if not isinstance(end, BeamStep):
        raise TypeError(tr("run_beams needs a beam search. For other strategies use dl.run."))
    return beam_results(model, tokens, end, results)


def beam_results(model: Model, prompt: Tokens, end: BeamStep, count: int | None) -> Results:
    return Results(
        replace(replay(model, prompt, beam.tokens), score=beam.score(end.length_penalty))
        for beam in (end.finished or end.live)[:count]
    )


def replay(model: Model, prompt: Prompt, new: Tokens) -> Result:
    """Look at a continuation that is already written, such as a person's, step by step."""
    tokens = as_tokens(model, prompt)
    if not isinstance(new, list) or not new:
        raise ValueError(tr("new must be token ids: model.encode(text, starts_text=False)."))
    model.check_room(tokens, len(new))
    model.check_sequences([tokens + new])
    steps: list[Step] = []
    for start in range(0, len(new), REPLAY_BATCH):
        positions = range(start, min(start + REPLAY_BATCH, len(new)))
        rows = model.logits([tokens + new[:i] for i in positions])
        steps += [record(new[i], logits) for i, logits in zip(positions, rows)]
    return Result(model, tokens, steps)


def peek(model: Model, prompt: Prompt, filters: Filters = ()) -> Distribution:
    """The distribution of the token after the prompt, before and after the filters."""
    tokens = as_tokens(model, prompt)
    logits = model.logits([tokens])[0]
    return describe(logits, apply_filters(filters, logits, tokens, []))


def next_tokens(
    model: Model, prompt: Prompt, filters: Filters = (), n: int = 5
) -> dict[str, float]:
    """The n (at most 12) likeliest next tokens after the filters, to two decimals."""
    kept = [each for each in peek(model, prompt, filters).candidates if each.kept]
    kept.sort(key=lambda each: -each.final)
    return {model.label(each.token): round(each.final, 2) for each in kept[:n]}
