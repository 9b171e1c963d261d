"""Time `generate` and its peers in turn, in one run, and print the medians.

Every round has its own prompt and an empty cache, and our runs record their steps.
CTranslate2 takes part if it is installed.
"""

import argparse
import platform
import re
import time
from pathlib import Path
from statistics import median
from typing import Any

import torch
import transformers

import decoding_lib as dl
from decoding_lib.models import Tokens
from decoding_lib.texts import human_passages, read_pairs
from tools.peers import Engine, installed

MODELS = ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M", "google-t5/t5-small"]
TOP_P: dict[str, Any] = {"do_sample": True, "top_p": 0.9}
SAMPLES = TOP_P | {"num_return_sequences": 16}
# {name: (kind of prompt, new tokens, settings)}
RACES: dict[str, tuple[str, int, dict[str, Any]]] = {
    "greedy, fresh text": ("fresh", 32, {}),
    "greedy, looping text": ("looping", 64, {}),
    "one top-p sample": ("short", 64, TOP_P),
    "5 beams": ("short", 64, {"num_beams": 5}),
    "16 samples": ("short", 64, SAMPLES),
    "5 beams after 500 tokens": ("long", 32, {"num_beams": 5}),
}
TRANSLATION = {"translation, 4 beams": ("source", 12, {"num_beams": 4})}


def repeats(tokens: Tokens) -> float:
    """The share of its runs of three tokens that have come before."""
    runs = list(zip(tokens, tokens[1:], tokens[2:]))
    return 1 - len(set(runs)) / len(runs)


def prompts_of(model: Any, kind: str, count: int) -> list[Tokens]:
    if kind == "source":
        pairs = read_pairs(dl.DATA / "sentence_pairs.csv")[-count:]
        return [model.tokenizer.encode(f"translate English to German: {s}") for s, _ in pairs]
    texts = ["".join(parts) for parts in human_passages(40)]
    length, found = 500 if kind == "long" else 8, []
    for i in range(len(texts)):
        prompt = model.encode(" ".join((texts * 2)[i : i + 14]))[:length]
        if kind in ("fresh", "looping"):  # going by what greedy search makes of it
            new = 32 if kind == "fresh" else 64
            share = repeats(prompt + ours(model)(prompt, new)[0])
            if share > 0.03 if kind == "fresh" else share < 0.4:
                continue
        found.append(prompt)
        if len(found) == count:
            break
    return found


def ours(model: Any) -> Engine:
    def generate(prompt: Tokens, new: int, **settings: Any) -> list[Tokens]:
        model.forget()
        limits = {"max_new_tokens": new, "min_new_tokens": new}
        return [r.token_ids for r in dl.generate(model, prompt, seed=0, **limits, **settings)]

    return generate


def race(
    engines: dict[str, Engine], prompts: list[Tokens], new: int, **settings: Any
) -> list[str]:
    """Our milliseconds a step, then our speed over each peer's."""
    seconds: dict[str, list[float]] = {name: [] for name in engines}
    differing = set()
    for number, prompt in enumerate(prompts):
        outputs = {}
        for name in sorted(engines, reverse=number % 2 == 1):
            start = time.perf_counter()
            outputs[name] = engines[name](prompt, new, **settings)
            seconds[name].append(time.perf_counter() - start)
        differing |= {name for name in engines if outputs[name] != outputs["ours"]}
    differing = set() if "do_sample" in settings else differing
    if "transformers" in differing:
        raise SystemExit(f"The tokens differ from transformers' with {settings}.")
    mine = seconds.pop("ours")
    ratios = {name: median(b / a for a, b in zip(mine, each)) for name, each in seconds.items()}
    cells = [
        f"{ratio:.2f}x" + " (other tokens)" * (name in differing)
        for name, ratio in ratios.items()
    ]
    return [f"{1000 * median(mine) / new:.0f}", *cells]


def growth(model: Any) -> None:
    def seconds(new: int, **settings: Any) -> float:
        start = time.perf_counter()
        ours(model)(prompts_of(model, "short", 1)[0], new, **settings)
        return time.perf_counter() - start

    usual = seconds(64, **SAMPLES)
    longer, more = (
        seconds(640, **SAMPLES),
        seconds(64, **SAMPLES | {"num_return_sequences": 160}),
    )
    print(f"16 samples of 64 tokens: {usual:.1f} s. Ten times the tokens takes", end=" ")
    print(f"{longer / usual:.1f} times as long, and ten times the samples {more / usual:.1f}.")


def processor() -> str:
    info = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    vectors = torch.backends.cpu.get_cpu_capability()
    return f"{name[1] if name else platform.processor()} ({vectors})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=MODELS)
    parser.add_argument("--rounds", type=int, choices=range(1, 10), default=3)
    parser.add_argument(
        "--growth", action="store_true", help="also ten times the tokens and samples"
    )
    options = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    print(f"{processor()}, {torch.get_num_threads()} threads,", end=" ")
    print(f"torch {torch.__version__}, transformers {transformers.__version__}")
    for name in options.models:
        model = dl.load_model(name)
        engines = {"ours": ours(model)} | installed(model)
        for warm_up in engines.values():
            warm_up([100, 200, 300], 4)
        print(f"\n| {name} | {' | '.join(engines)} |\n{'|---' * (1 + len(engines))}|")
        for label, (kind, new, settings) in (
            TRANSLATION if model.reads_source else RACES
        ).items():
            cells = race(engines, prompts_of(model, kind, options.rounds), new, **settings)
            print(f"| {label} | {' | '.join(cells)} |", flush=True)
        if options.growth and not model.reads_source:
            growth(model)


if __name__ == "__main__":
    main()
