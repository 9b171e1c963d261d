"""Exhaustive search: the right answer, at a price that only toy models can pay."""

from decoding_lib.engine.records import Beam
from decoding_lib.language import tr
from decoding_lib.limits import MAX_EXHAUSTIVE_TOKENS
from decoding_lib.models import Model, Tokens


def exhaustive_search(model: Model, prompt: Tokens, max_new_tokens: int) -> list[Beam]:
    """Every possible continuation with its log-probability, likeliest first."""
    model.check_room(prompt, max_new_tokens)
    waiting, complete = [Beam([], 0.0)], []
    visited = 0
    while waiting:
        tokens, logprob = waiting.pop()
        if len(tokens) == max_new_tokens or (tokens and tokens[-1] in model.end_ids):
            complete.append(Beam(tokens, logprob))
            continue
        logprobs = model.logits([prompt + tokens])[0].log_softmax(-1)
        possible = logprobs.isfinite().nonzero()[:, 0].tolist()
        visited += len(possible) * (len(tokens) + 1)
        if visited > MAX_EXHAUSTIVE_TOKENS:
            raise ValueError(
                tr(
                    "max_new_tokens={max_new_tokens} means more than {limit:,} tokens to "
                    "visit. Use fewer tokens, a toy model or beam search.",
                    max_new_tokens=max_new_tokens,
                    limit=MAX_EXHAUSTIVE_TOKENS,
                )
            )
        waiting += [Beam(tokens + [i], logprob + float(logprobs[i])) for i in possible]
    return sorted(complete, key=lambda beam: (-beam.logprob, beam.tokens))
