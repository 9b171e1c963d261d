"""`generate`: transformers' setting names, turned into a strategy and a list of filters."""

import secrets
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

from decoding_lib import filters
from decoding_lib.engine.filtering import Filters
from decoding_lib.engine.results import Results
from decoding_lib.engine.runners import USUAL_LIMIT, Prompt, as_tokens, run_beams, run_many
from decoding_lib.language import tr
from decoding_lib.limits import MAX_CANDIDATES, require
from decoding_lib.models import Model, Tokens
from decoding_lib.models.base import split_source
from decoding_lib.reading_ahead import greedy_ahead
from decoding_lib.stopping import completed, finishing_at, until_stop
from decoding_lib.strategies import beam_search, contrastive_search, greedy, sample

# Every setting, with the value at which it does nothing.
NEUTRAL: dict[str, Any] = {
    "max_new_tokens": None,
    "max_length": None,
    "min_new_tokens": 0,
    "do_sample": False,
    "temperature": 1.0,
    "top_k": 0,
    "top_p": 1.0,
    "min_p": 0.0,
    "num_beams": 1,
    "length_penalty": 1.0,
    "early_stopping": False,
    "no_repeat_ngram_size": 0,
    "repetition_penalty": 1.0,
    "penalty_alpha": 0.0,
    "num_return_sequences": 1,
    "seed": None,
    "stop_strings": None,
    "eos_token_id": None,
}
# The setting that selects each strategy. With none of them on, it is greedy search.
SWITCHES: dict[str, Callable[..., Any]] = {
    "do_sample": sample,
    "num_beams": beam_search,
    "penalty_alpha": contrastive_search,
}
# The settings that are read only if one of these switches is on.
READ_BY = {
    "temperature": ["do_sample"],
    "top_k": ["do_sample", "penalty_alpha"],
    "top_p": ["do_sample"],
    "min_p": ["do_sample"],
    "length_penalty": ["num_beams"],
    "early_stopping": ["num_beams"],
    "num_return_sequences": ["do_sample", "num_beams"],
}


def generate(model: Model, prompt: Prompt, **settings: Any) -> Results:
    """Continue the prompt. Settings have transformers' names, and none is on unless asked.

    Returns a list of results, best first for beam search. With no settings: 20 greedy tokens.
    """
    tokens = as_tokens(model, prompt)
    ends, stops = settings.get("eos_token_id"), settings.get("stop_strings") or []
    if ends is not None:
        require(eos_token_id=ends)
        model = model.ending_at([int(ends)] if isinstance(ends, Integral) else ends)
    strategy, arguments = plan(model, tokens, settings)
    stops = [stops] if isinstance(stops, str) else stops
    count = settings.get("num_return_sequences") or 1
    if strategy is beam_search:
        arguments["finish"] = finishing_at(model, tokens, stops)
        results = run_beams(strategy, model, tokens, results=count, **arguments)
    else:
        strategy = greedy_ahead if strategy is greedy else strategy
        results = run_many(until_stop(strategy, stops), model, [tokens] * count, **arguments)
    return Results(
        each
        if each.finished
        else replace(each, stop_string=completed(model, tokens + each.token_ids, stops))
        for each in results
    )


def plan(
    model: Model, prompt: Tokens, settings: dict[str, Any]
) -> tuple[Callable[..., Any], dict[str, Any]]:
    """The strategy that the settings select, and the arguments to call it with."""
    for name in settings:
        if name not in NEUTRAL:
            raise TypeError(
                tr(
                    "Unknown setting {name!r}. The settings are {neutral}.",
                    name=name,
                    neutral=", ".join(NEUTRAL),
                )
            )
    given = {name: value for name, value in settings.items() if value is not None}
    require(**given)
    strategy = select_strategy(given)
    values = NEUTRAL | given
    arguments = {
        "max_new_tokens": new_token_limit(split_source(prompt)[1], given),
        "filters": select_filters(model, values, sampling=strategy is sample),
    }
    if strategy is sample:
        arguments["seed"] = given.get("seed", secrets.randbits(32))
    elif strategy is beam_search:
        arguments["width"] = values["num_beams"]
        arguments["length_penalty"] = values["length_penalty"]
        arguments["early_stopping"] = values["early_stopping"]
    elif strategy is contrastive_search:
        arguments |= {"k": values["top_k"], "alpha": values["penalty_alpha"]}
    return strategy, arguments


def select_strategy(given: dict[str, Any]) -> Callable[..., Any]:
    on = {name: value for name, value in given.items() if value != NEUTRAL[name]}
    switches = [name for name in SWITCHES if name in on]
    if len(switches) > 1:
        clash = tr(" and ").join(f"{name}={on[name]}" for name in switches)
        raise ValueError(
            tr("{clash} select different strategies. Keep one of them.", clash=clash)
        )
    if not switches and "penalty_alpha" in given and "top_k" in on:
        switches = ["penalty_alpha"]  # a sweep of alpha may start at 0
    strategy = SWITCHES[switches[0]] if switches else greedy

    for name, readers in READ_BY.items():
        if name in on and not set(readers) & set(switches):
            needs = tr(" or ").join(readers)
            raise ValueError(
                tr(
                    "{name}={other!r} would be ignored: it needs {needs} switched on.",
                    name=name,
                    other=on[name],
                    needs=needs,
                )
            )
    if strategy is contrastive_search and not 1 <= on.get("top_k", 0) <= MAX_CANDIDATES:
        raise ValueError(
            tr(
                "penalty_alpha={value} needs top_k, the number of candidates, from 1 to "
                "{limit}, not {other}.",
                value=given["penalty_alpha"],
                limit=MAX_CANDIDATES,
                other=given.get("top_k"),
            )
        )
    if strategy is beam_search and on.get("num_return_sequences", 1) > on["num_beams"]:
        raise ValueError(
            tr(
                "num_return_sequences={value} must be at most num_beams={other}.",
                value=on["num_return_sequences"],
                other=on["num_beams"],
            )
        )
    return strategy


def select_filters(model: Model, values: dict[str, Any], sampling: bool) -> Filters:
    """The filters that are switched on, in transformers' order."""
    chain: list[tuple[str, Callable[..., Any], str]] = [
        ("repetition_penalty", filters.repetition_penalty, "penalty"),
        ("no_repeat_ngram_size", filters.no_repeat_ngram, "n"),
        ("min_new_tokens", partial(filters.min_length, end_ids=model.end_ids), "n"),
    ]
    if sampling:
        chain += [
            ("temperature", filters.temperature, "t"),
            ("top_k", filters.top_k, "k"),
            ("top_p", filters.top_p, "p"),
            ("min_p", filters.min_p, "p"),
        ]
    return [
        partial(function, **{parameter: values[name]})
        for name, function, parameter in chain
        if values[name] != NEUTRAL[name]
    ]


def new_token_limit(prompt: Tokens, given: dict[str, Any]) -> int:
    limit = given.get("max_new_tokens", USUAL_LIMIT)
    if "max_length" in given:
        total = given["max_length"]
        if "max_new_tokens" in given:
            raise ValueError(
                tr(
                    "Give max_length={total} or max_new_tokens={limit}, not both.",
                    total=total,
                    limit=limit,
                )
            )
        if total <= len(prompt):
            raise ValueError(
                tr(
                    "max_length={total} counts the prompt too, so it must be above {count}.",
                    total=total,
                    count=len(prompt),
                )
            )
        limit = total - len(prompt)
    if given.get("min_new_tokens", 0) > limit:
        raise ValueError(
            tr(
                "min_new_tokens={value} must be at most the limit of {limit} new tokens. "
                "Raise max_new_tokens.",
                value=given["min_new_tokens"],
                limit=limit,
            )
        )
    return limit
