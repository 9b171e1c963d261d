import asyncio
import gc
import sys
import threading
import time
from contextlib import nullcontext
from functools import partial

import psutil
import pytest

import decoding_lib as dl
from decoding_lib.filters import top_p
from decoding_lib.models import TableModel
from decoding_lib.strategies import sample
from decoding_lib.views.controls import Order, Seed, slider
from decoding_lib.views.explorer import Explorer
from decoding_lib.views.side_by_side import settings_for, transformers_call
from tests.helpers import tiny_model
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
    assert len(frames) == 1 and explorer.picture.value.endswith("12 6")


def test_on_colab_a_change_runs_to_its_end_at_once(monkeypatch):
    monkeypatch.setitem(sys.modules, "google.colab", sys)

    async def scenario():
        explorer = slow_explorer([])
        explorer.controls["seed"].children[1].click()
        assert explorer.picture.value == "{'seed': 1} 12 0"

    asyncio.run(scenario())


def test_bad_input_shows_a_message_and_the_widget_goes_on():
    explorer = Explorer(TOY, "a", lambda prompt: sample(TOY, prompt))
    explorer.prompt_box.value = "<zebra>"
    assert "does not know &#x27;&lt;zebra&gt;&#x27;" in explorer.picture.value
    explorer.prompt_box.value = "b "
    assert explorer.error is None and "ends in a space" in explorer.picture.value


def test_order_buttons():
    order = Order("order", "abc")
    order.buttons[2].click()
    assert order.value == ("a", "c", "b")
    order.buttons[0].click()
    assert [button.description for button in order.buttons] == ["1. c", "2. b", "3. a"]


def test_the_playgrounds_call_turns_off_the_hidden_top_k():
    knobs = {"width": 4, "t": 0.7, "k": 5, "p": 0.9, "alpha": 0.6, "candidates": 4, "length": 9}
    call = transformers_call(settings_for("top-p", knobs))
    assert (
        call == "model.generate(**inputs, do_sample=True, top_k=0, max_new_tokens=9, top_p=0.9)"
    )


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
