"""Drive many one-sequence generators together, so that the model sees them as a batch."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from torch import Tensor

from decoding_lib.engine.filtering import Filter, apply_filters, name_of
from decoding_lib.engine.records import BeamStep, Step, best_ids
from decoding_lib.language import tr
from decoding_lib.models import Model, Tokens

BATCH = 64  # texts: past this a CPU gains little, and attention costs more


def lockstep(
    model: Model,
    prompts: list[Tokens],
    start: Callable[[int], Iterator[Any]],
    limit: int,
    filters: list[Filter],
    width: int = 1,
) -> Iterator[list[list[Any]]]:
    """Advance `start(0)`, `start(1)`, ... in turn. After each round, yield all steps so far.

    A beam search follows `width` texts. Only its latest step is kept, which holds them whole.
    """
    for prompt in prompts:
        model.check_room(prompt, limit, len(prompts))
    traces: list[list[Any]] = [[] for _ in prompts]
    with refusing_state(filters if len(prompts) > 1 else [], model, prompts[0], traces[0]):
        for active in batches(prompts, limit, width, model.cache_tokens):
            runs = {i: start(i) for i in active}
            texts = {i: [prompts[i]] for i in active}  # what each run will ask about next
            while texts:
                if len(texts) > 1:
                    read_ahead(model, [(texts[i], traces[i]) for i in texts])
                for i in list(texts):
                    step = next(runs[i], None)
                    if isinstance(step, BeamStep):
                        traces[i][:] = [step]
                        texts[i] = [prompts[i] + beam.tokens for beam in step.live]
                    elif step:
                        traces[i].append(step)
                        goes_on = step.token not in model.end_ids and len(traces[i]) < limit
                        texts[i] = [texts[i][0] + [step.token]] * goes_on
                    if not step or not texts[i]:
                        del texts[i]
                yield traces


def read_ahead(model: Model, runs: list[tuple[list[Tokens], list[Any]]]) -> None:
    """Ask in one batch what the runs are about to ask. Each then finds its rows in the cache."""
    rows = model.logits([text for texts, _ in runs for text in texts])
    if all(trace and "contest" in getattr(trace[-1], "notes", {}) for _, trace in runs):
        # Contrastive search goes on to read each of its candidates in place.
        model.expect(
            [
                text + [token]
                for ((text,), trace), row in zip(runs, rows)
                for token in best_ids(row, len(trace[-1].notes["contest"]))
            ]
        )


@contextmanager
def refusing_state(
    filters: list[Filter], model: Model, prompt: Tokens, steps: list[Step]
) -> Iterator[None]:
    """Ask each filter the same before and after the runs. If it differs, it mixed them up."""
    rows: dict[int, Tensor] = {}  # kept, since asking the model again might round differently

    def ask(new: Tokens) -> list[Tensor]:
        if not filters:
            return []
        logits = rows.setdefault(len(new), model.logits([prompt + new])[0])
        return [apply_filters([each], logits, prompt, new) for each in filters]

    before = ask([])
    yield
    later = [step.token for step in steps[:-1]]  # a filter may reset itself at the first step
    for each, first, late, first_again, late_again in zip(
        filters, before, ask(later), ask([]), ask(later)
    ):
        if not (first.equal(first_again) and late.equal(late_again)):
            raise ValueError(
                tr(
                    "The filter {each} keeps state or draws by itself, and the samples "
                    "would share that. Work it out from a parameter `new` or `rng`, or "
                    "make a fresh filter for each call of dl.run.",
                    each=name_of(each),
                )
            )


def batches(prompts: list[Tokens], limit: int, width: int, room: int) -> Iterator[list[int]]:
    """Group the prompts' indices so that each group's tokens fit in the cache together."""
    batch: list[int] = []
    for i in range(len(prompts)):
        distinct, texts = {tuple(prompts[j]) for j in [*batch, i]}, (len(batch) + 1) * width
        if batch and (sum(map(len, distinct)) + texts * limit > room or texts > BATCH):
            yield batch
            batch = []
        batch.append(i)
    yield batch
