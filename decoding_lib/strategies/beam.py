"""Beam search, with the same rules for finishing and stopping as transformers."""

from collections.abc import Callable, Container, Iterator

import torch
from torch import Tensor

from decoding_lib.engine.filtering import Filters, chain_of, filter_stream, run_chain
from decoding_lib.engine.records import BeamStep
from decoding_lib.limits import require
from decoding_lib.models import Model, Tokens

Beams = list[tuple[Tokens, float]]  # each beam's new tokens, and their summed log-probability


def best_extensions(beams: Beams, logprobs: Tensor, count: int) -> Beams:
    """Extend every beam by every possible token, and return the best `count`, best first."""
    so_far = torch.tensor([logprob for _, logprob in beams])
    totals = (so_far[:, None] + logprobs).flatten()  # expand: the rows, end to end
    best = totals.topk(min(count, len(totals)))  # rank and prune
    longer = []
    for total, position in zip(best.values.tolist(), best.indices.tolist()):
        row, token = divmod(position, logprobs.shape[1])
        if total > -torch.inf:
            longer.append((beams[row][0] + [token], total))
    return longer


def set_aside(
    ranked: Beams, finished: Beams, width: int, end_ids: Container[int], length_penalty: float
) -> tuple[Beams, Beams]:
    """Sort this step's ranked beams into those that go on, and those that have finished."""
    live = [beam for beam in ranked if beam[0][-1] not in end_ids]
    finished = finished + [beam for beam in ranked[:width] if beam[0][-1] in end_ids]
    finished.sort(key=lambda beam: beam[1] / len(beam[0]) ** length_penalty, reverse=True)
    return live[:width], finished[:width]


def can_stop(
    live: Beams, finished: Beams, max_new_tokens: int, length_penalty: float, rule: bool | str
) -> bool:
    """With a full set of finished beams, is it time to give up on the live ones?"""
    (best, best_logprob), (worst, worst_logprob) = live[0], finished[-1]
    length = len(best)  # a guess: score it as if it ended now
    if rule == "never" and length_penalty > 0:
        length = max_new_tokens  # a bound: it runs to the limit and loses no probability
    hope = best_logprob / length**length_penalty
    return rule is True or hope <= worst_logprob / len(worst) ** length_penalty


def follow_beams(
    model: Model,
    prompt: Tokens,
    width: int,
    max_new_tokens: int,
    length_penalty: float,
    rule: bool | str,
    extend: Callable[..., Beams],
    finish: Callable[..., tuple[Beams, Beams]],
) -> Iterator[tuple[Beams, Beams, Beams]]:
    """Yield (ranked, live, finished) at each step. The last step's finished[0] is the winner."""
    live: Beams = [([], 0.0)]
    finished: Beams = []
    count = (1 + len(model.end_ids)) * width  # enough to stay full even if every beam ends
    for length in range(1, max_new_tokens + 1):
        logprobs = model.logits([prompt + tokens for tokens, _ in live]).log_softmax(-1)
        ranked = extend(live, logprobs, count)
        ends = model.end_ids if length < max_new_tokens else range(logprobs.shape[1])
        live, finished = finish(ranked, finished, width, ends, length_penalty)
        yield ranked, live, finished
        full = len(finished) == width
        if not live or (
            full and can_stop(live, finished, max_new_tokens, length_penalty, rule)
        ):
            break


def beam_search(
    model: Model,
    prompt: Tokens,
    width: int = 4,
    max_new_tokens: int = 20,
    length_penalty: float = 1.0,
    early_stopping: bool | str = False,
    filters: Filters = (),
    extend: Callable[..., Beams] = best_extensions,
    finish: Callable[..., tuple[Beams, Beams]] = set_aside,
) -> Iterator[BeamStep]:
    """Keep the `width` likeliest continuations at every step, and set aside those that end."""
    require(width=width, length_penalty=length_penalty, early_stopping=early_stopping)
    model.check_room(prompt, max_new_tokens, width)
    chain, rng = chain_of(filters), filter_stream(0)

    def filter_and_extend(beams: Beams, logprobs: Tensor, count: int) -> Beams:
        # As in transformers, the filters get log-probabilities, and nothing is renormalised.
        for row, (new, _) in zip(logprobs, beams):
            row.copy_(run_chain(chain, row, prompt, new, rng))
        return extend(beams, logprobs, count)

    rules = width, max_new_tokens, length_penalty, early_stopping
    for ranked, live, finished in follow_beams(
        model, prompt, *rules, filter_and_extend, finish
    ):
        yield BeamStep(ranked, live, finished, length_penalty)
