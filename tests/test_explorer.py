import asyncio
import gc
import sys
import threading
import time
from contextlib import nullcontext
from functools import partial

import psutil
import pytest
from nbclient import NotebookClient
from nbformat import v4

import decoding_lib as dl
from decoding_lib.filters import top_p
from decoding_lib.models import TableModel
from decoding_lib.strategies import sample
from decoding_lib.views.controls import Order, Seed, slider
from decoding_lib.views.explorer import Explorer
from tests.helpers import GPT2, tiny_model
from tools.explorer_driver import drive_explorers, settled

TOY = TableModel({"": {"a": 0.5, "b": 0.5}})


def slow_explorer(frames):
    def decode(prompt, seed):
        for step in sample(TOY, prompt, 12, seed=seed):
            time.sleep(0.015)
            yield step

    def view(frame):
        frames.append((frame.values["seed"], len(frame.steps), threading.get_ident()))
        return f"{frame.values} {len(frame.steps)} {frame.at}"

    explorer = Explorer(TOY, "a", decode, view, seed=Seed())
    frames.clear()
    return explorer


def test_text_streams_and_a_change_replaces_the_run():
    async def scenario():
        frames = []
        explorer = slow_explorer(frames)
        explorer.controls["seed"].value = 1
        while not frames:
            await asyncio.sleep(0.001)
        for seed in range(2, 62):  # from another thread, as JupyterLab's subshells do
            change = threading.Thread(
                target=setattr, args=(explorer.controls["seed"], "value", seed)
            )
            change.start()
            change.join()
        await settled(explorer)
        lengths = [length for seed, length, _ in frames if seed == 61]
        assert lengths[0] == 1 and lengths[-1] == 12 and len(set(lengths)) > 2
        assert all(length < 12 and seed == 1 for seed, length, _ in frames if seed != 61)
        assert {thread for *_, thread in frames} == {threading.get_ident()}

    asyncio.run(scenario())


def test_the_step_control_does_not_run_the_strategy_again():
    frames = []
    explorer = slow_explorer(frames)
    explorer.step_slider.value = 7
    assert len(frames) == 1 and explorer.html.endswith("12 6")


def test_on_colab_a_change_runs_to_its_end_at_once(monkeypatch):
    monkeypatch.setitem(sys.modules, "google.colab", sys)

    async def scenario():
        explorer = slow_explorer([])
        explorer.controls["seed"].children[1].click()
        assert explorer.html == "{'seed': 1} 12 0"

    asyncio.run(scenario())


def test_bad_input_shows_a_message_and_the_widget_goes_on():
    explorer = Explorer(TOY, "a", lambda prompt: sample(TOY, prompt))
    explorer.prompt_box.value = "<zebra>"
    assert "does not know &#x27;&lt;zebra&gt;&#x27;" in explorer.html
    explorer.prompt_box.value = "b "
    assert explorer.error is None and "ends in a space" in explorer.html


def test_order_buttons():
    order = Order("order", "abc")
    order.buttons[2].click()
    assert order.value == ("a", "c", "b")
    order.buttons[0].click()
    assert [button.description for button in order.buttons] == ["1. c", "2. b", "3. a"]


def test_500_slider_moves_leave_memory_flat(gpt2):
    def decode(prompt, seed):
        return sample(gpt2, prompt, 3, [partial(top_p, p=0.95)], seed)

    explorer = Explorer(gpt2, "My name is", decode, seed=slider("seed", 0, 999, 0))
    for start in range(0, 4000, 1000):  # fill the caches, which may grow up to their budgets
        gpt2.logits(dl.prefixes(list(range(start, start + 1000)))[-100:])

    def memory_after(seeds):
        for seed in seeds:
            explorer.controls["seed"].value = seed
        gc.collect()
        return psutil.Process().memory_info().rss

    before = memory_after(range(1, 50))
    assert memory_after(range(50, 550)) - before < 30e6
    assert explorer.error is None


@pytest.mark.parametrize("ignored", ["", "seed", "length"])
def test_the_driver_notices_a_control_that_is_ignored(ignored):
    def decode(prompt, seed, length):
        values = {"seed": seed, "length": length} | {ignored: 5}
        return sample(model, prompt, values["length"], seed=values["seed"])

    def view(frame):  # it prints the settings, as the playground does
        return f"{frame.prompt} {frame.values} {frame.at}"

    model = tiny_model("gpt2", ends=(11,))
    explorer = Explorer(model, "c", decode, view, seed=Seed(), length=slider("length", 1, 9, 6))
    with (
        pytest.raises(AssertionError, match=f"{ignored} changes nothing")
        if ignored
        else nullcontext()
    ):
        assert asyncio.run(drive_explorers([explorer])) == 3


def test_a_click_looks_at_its_step_each_time():
    explorer = Explorer(TOY, "a", lambda prompt: sample(TOY, prompt))
    assert explorer.html.count("data-step") == 20
    for _ in range(2):
        explorer.step_slider.value = 2
        explorer.clicked.value = 7
        assert explorer.step_slider.value == 7 and "Step 7 of 20" in explorer.html


IN_A_KERNEL = f"""
import gc, os, signal, threading, weakref
import decoding_lib as dl
from decoding_lib.views import Explorer, slider
from tools.explorer_driver import settled

def choose(n):
    while n == 3:
        pass
    return 100 // (n - 2) % 7

def decode(prompt, n):
    return [choose(n)] * 5

models, n = weakref.WeakSet(), slider("n", 0, 3, 0)
---
models.add(model := dl.load_model({GPT2!r}))
dl.generate(model, "Hi", max_new_tokens=1)
---
explorer = Explorer(model, "Hi", decode, n=n)
explorer
---
assert len(models) == 1 and explorer.frame.step.token == 6
explorer.controls["n"].value = 2
assert "In choose, line 9: return 100" in await settled(explorer)

signal.signal(signal.SIGINT, signal.SIG_IGN)  # as the kernel has it between cells
notes = []
explorer.waiting.observe(lambda change: notes.append(change.new), "value")
threading.Timer(5, os.kill, [os.getpid(), signal.SIGINT]).start()
explorer.controls["n"].value = 3
assert "Stopped by Interrupt.\\nIn choose, line" in await settled(explorer)
assert "Interrupt Kernel" in notes[0] and notes[-1] == ""
explorer.controls["n"].value = 1
await settled(explorer)
---
def choose(n):
    return 40
---
explorer.step_slider.value = 2
await settled(explorer)
assert explorer.frame.step.token == 40
model = dl.load_toy("dream")
for key in [key for key, value in Out.items() if isinstance(value, list)]:
    Out.pop(key).clear()
decode = lambda prompt, n: [0]
model.encode = lambda text: [0]
---
gc.collect()
assert not models, "the old explorer still holds its model"
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal")
def test_in_a_kernel_with_slips_edits_and_reruns():
    setup, load, explore, *later, last = IN_A_KERNEL.split("\n---\n")
    cells = [setup, *[load, explore] * 10, *later, explore, last]
    NotebookClient(
        v4.new_notebook(cells=[*map(v4.new_code_cell, cells)]), timeout=120
    ).execute()
