"""Drive many one-sequence generators together, so that the model sees them as a batch."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from torch import Tensor

from decoding_lib.engine.filtering import Filter, apply_filters, name_of
from decoding_lib.engine.records import Step, Steps
from decoding_lib.language import tr
from decoding_lib.models import Model, Tokens

BATCH = 32  # past this a CPU gains little, and attention costs more


def lockstep(
    model: Model,
    prompts: list[Tokens],
    start: Callable[[int], Steps],
    limit: int,
    filters: list[Filter],
) -> Iterator[list[list[Step]]]:
    """Advance `start(0)`, `start(1)`, ... in turn. After each round, yield all steps so far."""
    for prompt in prompts:
        model.check_room(prompt, limit, len(prompts))
    traces: list[list[Step]] = [[] for _ in prompts]
    with refusing_state(filters if len(prompts) > 1 else [], model, prompts[0], traces[0]):
        for active in batches(prompts, limit, model.cache_tokens):
            runs = {i: start(i) for i in active}
            texts = {i: list(prompts[i]) for i in active}
            while texts:
                model.logits(list(texts.values()))  # each run then finds its row in the cache
                for i, text in list(texts.items()):
                    if step := next(runs[i], None):
                        traces[i].append(step)
                        text.append(step.token)
                    if not step or step.token in model.end_ids or len(traces[i]) == limit:
                        del texts[i]
                yield traces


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


def batches(prompts: list[Tokens], max_new_tokens: int, room: int) -> Iterator[list[int]]:
    """Group the prompts' indices so that each group's tokens fit in the cache together."""
    batch: list[int] = []
    for i in range(len(prompts)):
        distinct = {tuple(prompts[j]) for j in [*batch, i]}
        needed = sum(map(len, distinct)) + (len(batch) + 1) * max_new_tokens
        if batch and (needed > room or len(batch) == BATCH):
            yield batch
            batch = []
        batch.append(i)
    yield batch
