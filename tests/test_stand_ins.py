"""Whose code a lesson runs after a Build step, and what it says about that."""

from copy import deepcopy
from functools import partial

import pytest
import torch
from torch import tensor

import decoding_lib as dl
from decoding_lib.exercises import check, yours_or_ours
from decoding_lib.exercises.answers import plain
from decoding_lib.exercises.exercise import all_exercises
from decoding_lib.exercises.stand_ins import noting_authors
from decoding_lib.models import TableModel
from decoding_lib.strategies import contrastive_search, sample
from decoding_lib.views import Explorer
from tests.helpers import kept, tiny_model

ROW = tensor([1.0, 3.0, 2.0])
BUILDS = {name: each for name, each in all_exercises().items() if each.usable}


def notebook(code):
    """Run cells, then each Build step's last lines."""
    names = {"torch": torch}
    exec(code, names)
    for name in [name for name in BUILDS if name in names]:
        names[name] = yours_or_ours(names[name])
    return names


def explored(one_filter):
    toy = TableModel({"": dict.fromkeys(map(str, range(500)), 1 / 500)})
    explorer = Explorer(
        toy, "0", lambda prompt: sample(toy, prompt, 3, [partial(one_filter, k=2)])
    )
    assert explorer.error is None
    return explorer.picture.value.replace("&#x27;", "'")


@pytest.mark.parametrize(
    ("body", "status", "whose", "ids"),
    [
        ("raise NotImplementedError", "not attempted", "the course's top_k, until", [1]),
        ("return 1 / 0", "crashed", "the course's top_k, as long as yours crashes", [1]),
        (
            "return x.masked_fill(x == x.max(), -torch.inf) + torch.where(x == x.min(), 0, 0)",
            "wrong",
            "your top_k, which",
            [0, 2],
        ),
        (
            "return x.where(x >= x.topk(min(n or 999, len(x)))[0][-1], -torch.inf)",
            "passed",
            "your top_k.",
            [1],
        ),
    ],
)
def test_whose_version_runs(body, status, whose, ids):
    top_k = notebook(f"def top_k(x, n): {body}")["top_k"]
    assert check(top_k).status == status and f"run {whose}" in repr(check(top_k))
    assert kept(top_k(ROW, k=1)) == ids
    assert check(yours_or_ours(top_k)) == check(top_k)
    if status != "wrong":
        assert f"Running {whose}" in explored(top_k)
    with pytest.raises(ValueError, match="k must be a whole number"):
        top_k(ROW, -1)


@pytest.mark.parametrize(
    "slip", ["1 / 0", "None", "logits[:2]", "logits * torch.nan", "logits - torch.inf"]
)
def test_where_it_fails_only_on_a_real_model_the_courses_stands_in(slip, capsys):
    top_k = notebook(f"def top_k(logits, k): return logits if len(logits) < 400 else {slip}")[
        "top_k"
    ]
    assert kept(top_k(ROW, 1)) == [0, 1, 2]
    assert kept(top_k(torch.arange(500.0), 1)) == kept(top_k(torch.arange(500.0), 1)) == [499]
    assert capsys.readouterr().out.count("Your top_k failed here") == 1
    assert "Your top_k failed here" in explored(top_k)


def test_writing_in_place_spares_the_lessons_variables():
    temperature = notebook("def temperature(logits, t): return logits.div_(t or 1e-9)")[
        "temperature"
    ]
    assert temperature(ROW, 0.5).tolist() == [2, 6, 4] and ROW.tolist() == [1, 3, 2]


def test_a_generator_streams_and_is_finished_by_the_courses_if_it_breaks(capsys):
    code = "def greedy_search(model, prompt, n):\n yield 2\n assert model.name != 'model'"
    greedy_search, model = notebook(code)["greedy_search"], tiny_model("gpt2", ends=(11,))
    tokens = greedy_search(model, [3], 4)
    assert next(tokens) == 2 and not capsys.readouterr().out
    assert list(tokens) == dl.generate(model, [3], max_new_tokens=4)[0].token_ids[1:] != []
    assert "AssertionError" in capsys.readouterr().out


def test_bad_input_is_not_blamed_on_the_learner(capsys):
    code = "def greedy_search(model, prompt, n): yield model.logits([prompt])[0].argmax()"
    with pytest.raises(ValueError, match="limit is 1 to 64"):
        list(notebook(code)["greedy_search"](tiny_model("gpt2"), [3] * 99, 4))
    assert not capsys.readouterr().out


@pytest.mark.parametrize(
    "choice",
    [
        "def contrastive_choice(*_): raise NotImplementedError",
        BUILDS["contrastive_choice"]
        .mistakes["Only the k likeliest tokens may compete."]
        .replace("topk(len(probs))", "topk(k)"),
    ],
)
def test_a_later_step_builds_on_the_learners_earlier_one_but_is_judged_alone(choice):
    names = notebook(f"def contrastive_scores(probs, *_): return -probs\n{choice}")
    assert check(names["contrastive_choice"]).status in ("passed", "not attempted")
    settings = {"k": 2, "max_new_tokens": 1, "choice": names["contrastive_choice"]}
    assert (
        dl.run(contrastive_search, dl.load_toy("chase"), "cats chase", **settings).steps[0].rank
        == 2
    )


@pytest.mark.parametrize("name", BUILDS)
@pytest.mark.slow
def test_nonsense_never_reaches_the_lesson(name):
    exercise = BUILDS[name]
    for nonsense in ["None", "'text'", "[]", "[[-1], 0.5]", "-1", "torch.zeros(2, 2)"]:
        stand_in = notebook(f"def {name}(*_): return {nonsense}")[name]
        case = exercise.small_cases[0]
        assert exercise.is_right(plain(exercise.observe(stand_in, *deepcopy(case))), case)


def test_a_later_step_gets_the_earlier_ones_value_as_the_learner_returned_it():
    names = notebook("""
def contrastive_scores(probs, candidates, earlier, alpha):
    likeness = [max(torch.cosine_similarity(v, e, 0) for e in earlier) for v in candidates]
    return [(1 - alpha) * p - alpha * x for p, x in zip(probs, likeness)]

def contrastive_choice(model, tokens, logits, earlier, k, alpha):
    probs, ids = (each.tolist() for each in logits.softmax(-1).topk(k))
    scores = contrastive_scores(probs, model.vectors([tokens + [i] for i in ids]), earlier, alpha)
    return ids[scores.index(max(scores))]""")
    choice, authors = names["contrastive_choice"], {}
    with noting_authors(authors):
        result = dl.run(
            contrastive_search,
            dl.load_toy("chase"),
            "cats chase",
            k=3,
            max_new_tokens=1,
            choice=choice,
        )
    assert check(choice).passed and result.text == " mice"
    assert list(authors.values()) == [
        "Running your contrastive_choice.",
        "Running your contrastive_scores.",
    ]
