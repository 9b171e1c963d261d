"""What the lessons teach is plain and portable, and the library's imports run one way."""

import ast
import json
import re
import subprocess
import sys

import nbformat
import pytest
import torch

import decoding_lib as dl
from decoding_lib.exercises.exercise import all_exercises
from decoding_lib.strategies import sample
from decoding_lib.strategies.sampling import draw
from tests.helpers import GPT2, ROOT, SMOL, ids_of

LAYERS = """paths language limits markup models engine filters schemas constraints strategies
metrics texts stopping reading_ahead
generation __init__ exercises views course __main__""".split()  # noqa: SIM905
BUILDS = [name for name, exercise in all_exercises().items() if exercise.usable]
PROMPTS = ["My favorite color is", "Thanks for reading!\n\nSee you"]

BARE = """
import json, sys
from functools import partial
sys.modules["decoding_lib"] = None  # importing it would now fail
import numpy as np, torch
from transformers import AutoModelForCausalLM, AutoTokenizer

torch.set_grad_enabled(False)
tokenizer = AutoTokenizer.from_pretrained(sys.argv[1])
network = AutoModelForCausalLM.from_pretrained(sys.argv[1], dtype="float32")

class model:
    end_ids = {tokenizer.eos_token_id}

    def logits(texts):
        return network(torch.tensor(texts)).logits[:, -1]

    def vectors(texts):
        return network(torch.tensor(texts), output_hidden_states=True).hidden_states[-1][:, -1]
"""
USE = """
def contrast(logits, tokens):
    earlier = network(torch.tensor([tokens]), output_hidden_states=True).hidden_states[-1][0]
    return contrastive_choice(model, tokens, logits, earlier, 4, 0.6)

for prompt in map(tokenizer.encode, sys.argv[2:]):
    *_, (_, _, beams) = follow_beams(model, prompt, 3, 12, 1.0, False, best_extensions, set_aside)
    logits, rng = model.logits([prompt])[0], np.random.default_rng(5)
    rows = temperature(logits, 0.7), top_k(logits, 40), top_p(logits, 0.9)
    print(json.dumps([
        list(greedy_search(model, prompt, 12)),
        [tokens for tokens, _ in beams],
        list(write(model, prompt, contrast, 12)),
        list(write(model, prompt, lambda logits, _: draw(top_k(logits, 5), rng), 6)),
        [row.tolist() for row in rows],
    ]))
"""


def folded_functions(pattern):
    """{name: source} of the code in the built lessons' folds."""
    notebooks = [nbformat.read(path, 4) for path in sorted((ROOT / "notebooks").glob(pattern))]
    prose = "".join(cell.source for notebook in notebooks for cell in notebook.cells)
    folds = "".join(re.findall(r"<details>.*?</details>", prose, re.S))
    return {
        name: code for code, name in re.findall(r"```python\n(def (\w+).*?)```", folds, re.S)
    }


@pytest.mark.slow
@pytest.mark.parametrize("name", [GPT2, SMOL])
def test_the_folded_solutions_work_on_bare_transformers(name):
    model = dl.load_model(name)
    program = "\n".join([BARE, *folded_functions("0[0-7]*.ipynb").values(), USE])
    output = subprocess.check_output([sys.executable, "-c", program, model.folder, *PROMPTS])
    for prompt, line in zip(PROMPTS, output.splitlines(), strict=True):
        greedy, beams, contrastive, drawn, rows = json.loads(line)

        def generate(prompt=prompt, **settings):
            return ids_of(dl.generate(model, prompt, max_new_tokens=12, **settings))

        assert [greedy] == generate()
        assert beams == generate(num_beams=3, num_return_sequences=3)
        assert [contrastive] == generate(penalty_alpha=0.6, top_k=4)
        five = [lambda logits: dl.filters.top_k(logits, 5)]
        ours = dl.run(sample, model, prompt, max_new_tokens=6, filters=five, seed=5, draw=draw)
        assert drawn == ours.token_ids
        logits = model.logits([model.encode(prompt)])[0]
        cuts = [(dl.filters.temperature, 0.7), (dl.filters.top_k, 40), (dl.filters.top_p, 0.9)]
        for row, (cut, setting) in zip(rows, cuts):
            assert dl.metrics.same_distribution(cut(logits, setting), torch.tensor(row))


def test_taught_functions_are_short_and_use_no_machinery():
    taught = folded_functions("*.ipynb")
    allowed = {*taught, "torch", "np", "by_likelihood", "with_cache", *__builtins__}
    for name in [*BUILDS, "follow_beams", "can_stop", "gumbel_draw"]:
        nodes = list(ast.walk(ast.parse(taught[name])))
        names = [node for node in nodes if isinstance(node, ast.Name)]
        own = {node.id for node in names if isinstance(node.ctx, ast.Store)}
        own |= {getattr(node, "arg", getattr(node, "name", None)) for node in nodes}
        assert {node.id for node in names} <= own | allowed, name
        assert set(re.findall(r"model\.(\w+)", taught[name])) <= {
            "logits",
            "vectors",
            "end_ids",
        }
        assert len(taught[name].splitlines()) <= 20, name


def test_no_import_runs_upward():
    package = ROOT / "decoding_lib"
    for file in package.rglob("*.py"):
        layer = LAYERS.index(file.relative_to(package).parts[0].removesuffix(".py"))
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for top, *rest in ((start + alias.name).split(".") for alias in node.names):
                    if top == "decoding_lib":
                        assert LAYERS.index([*rest, "__init__"][0]) <= layer, (
                            file,
                            node.lineno,
                        )


def test_every_name_in_the_library_manual_exists():
    manual = (ROOT / "docs/library.md").read_text(encoding="utf-8")
    assert all(hasattr(dl, name) for name in re.findall(r"\bdl\.(\w+)", manual))
    rows = re.findall(r"^\| `(\w+)` \| (`.+) \|$", manual, re.M)
    assert len(rows) >= 5
    for module, names in rows:
        for name in re.findall(r"`(\w+)`", names):
            exec(f"from decoding_lib.{module} import {name}")
