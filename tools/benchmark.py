"""Time this library and transformers' generate in turn, in one run, and print the medians.

Every round has a fresh prompt and an empty cache, and our runs record their steps.
"""

import argparse
import io
import platform
import time
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

import torch
import transformers

import decoding_lib as dl
from decoding_lib.course.cli import MODELS
from decoding_lib.engine.records import Steps
from decoding_lib.filters import temperature, top_p
from decoding_lib.models import Tokens
from decoding_lib.models.loading import load_network
from decoding_lib.strategies import greedy, sample
from decoding_lib.strategies.speculative import lookup_draft, model_draft, speculative
from decoding_lib.texts import human_passages
from decoding_lib.views.controls import slider
from decoding_lib.views.explorer import Explorer

TOP_P: dict[str, Any] = {"do_sample": True, "top_p": 0.9, "top_k": 0}
BEAMS: dict[str, Any] = {"num_beams": 5}
SAMPLES: dict[str, Any] = TOP_P | {"num_return_sequences": 16}
REPETITIVE = [
    f"The {w} is red. The {w} is blue. The {w} is red. The {w} is"
    for w in ["car", "door", "sky", "hat", "cup", "pen", "box"]
]
Timed = Callable[[int], Any]  # takes the round's number


class Bench:
    def __init__(self, model: Any, network: Any, rounds: int) -> None:
        self.model, self.network, self.rounds = model, network, rounds
        self.passages = ["".join(parts) for parts in human_passages(40)]

    def prompt(self, number: int, length: int = 8) -> Tokens:
        return self.model.encode(" ".join((self.passages * 2)[number % 40 :][:14]))[:length]

    def ours(self, prompt: Tokens, new: int = 64, **settings: Any) -> list[Tokens]:
        limits = {"max_new_tokens": new, "min_new_tokens": new}
        return [
            r.token_ids for r in dl.generate(self.model, prompt, seed=0, **limits, **settings)
        ]

    def theirs(self, *prompts: Tokens, new: int = 64, **settings: Any) -> list[Tokens]:
        ids = torch.tensor(prompts, device=self.network.device)
        settings = {"max_new_tokens": new, "min_new_tokens": new} | settings
        output = self.network.generate(ids, attention_mask=torch.ones_like(ids), **settings)
        return output[:, ids.shape[1] :].tolist()

    def race(
        self,
        name: str,
        ours: Timed,
        peer: Timed,
        same: bool,
        before: Timed | None = None,
        rounds: int = 0,
    ) -> None:
        """Print one row. If `same`, the two must write the same tokens."""
        seconds: dict[Timed, list[float]] = {ours: [], peer: []}
        for number in range(rounds or self.rounds):
            outputs = []
            for side in [ours, peer] if number % 2 else [peer, ours]:
                self.model.forget()
                if before and side is ours:
                    before(number)
                start = time.perf_counter()
                outputs.append(side(number))
                seconds[side].append(time.perf_counter() - start)
            if same and outputs[0] != outputs[1]:
                raise SystemExit(f"{name}: the outputs differ in round {number}.")
        mine, other = (1000 * median(seconds[side]) for side in (ours, peer))
        print(f"| {name} | {mine:,.0f} | {other:,.0f} | {other / mine:.1f}x |", flush=True)

    def race_generate(
        self, name: str, length: int = 8, again: bool = False, rounds: int = 0, **settings: Any
    ) -> None:
        prompts = [self.prompt(number, length) for number in range(self.rounds)]

        def ours(number: int) -> Any:
            return self.ours(prompts[number], **settings)

        def theirs(number: int) -> Any:
            return self.theirs(prompts[number], **settings)

        self.race(
            name, ours, theirs, "do_sample" not in settings, ours if again else None, rounds
        )

    def core(self) -> None:
        self.race_generate("greedy")
        self.race_generate("one top-p sample", **TOP_P)
        self.race_generate("5 beams", **BEAMS)
        self.race_generate("16 top-p samples", **SAMPLES)
        self.race(
            "contrastive k=4, against its greedy",
            lambda n: self.ours(self.prompt(n), penalty_alpha=0.6, top_k=4),
            lambda n: self.theirs(self.prompt(n)),
            same=False,
        )
        self.race_generate("greedy, 500-token prompt", 500)
        self.race_generate("5 beams, 500-token prompt", 500, **BEAMS)
        self.race_generate("16 samples, 500-token prompt", 500, rounds=1, **SAMPLES)
        self.race_generate("the same call again: top-p", again=True, **TOP_P)
        self.race_generate("the same call again: 5 beams", again=True, **BEAMS)
        self.race_generate("the same call again: 16 samples", again=True, **SAMPLES)
        self.race(
            "the first token, against two of our steps",
            lambda n: next(greedy(self.model, self.prompt(n))),
            lambda n: list(greedy(self.model, [1000 + n], 2)),
            same=False,
        )
        self.slider()

    def slider(self) -> None:
        from matplotlib import pyplot

        pyplot.switch_backend("agg")
        text = self.model.decode(self.prompt(0))

        def decode(prompt: Tokens, p: float) -> Steps:
            return sample(self.model, prompt, 1, [partial(top_p, p=p)])

        explorer = Explorer(self.model, text, decode, p=slider("p", 0, 1, 0.3, 0.01))

        def usual_callback(number: int) -> None:
            ids = torch.tensor([self.model.encode(text)], device=self.network.device)
            logits = transformers.TopPLogitsWarper(0.5 + number / 100)(
                ids, self.network(ids).logits[:, -1]
            )
            probs, tokens = logits[0].softmax(-1).cpu().topk(8)
            pyplot.figure()
            pyplot.barh([str(token) for token in tokens.tolist()], probs)
            pyplot.savefig(io.BytesIO(), format="png", bbox_inches="tight")
            pyplot.close()

        def move(number: int) -> None:
            explorer.controls["p"].value = 0.5 + number / 100

        self.race(
            "a slider, against a forward pass and pyplot", move, usual_callback, same=False
        )

    def growth(self) -> None:
        self.race_generate("160 samples", rounds=1, **TOP_P, num_return_sequences=160)
        self.race_generate("greedy, 640 tokens", rounds=1, new=640)
        self.race_generate("5 beams, 640 tokens", rounds=1, new=640, **BEAMS)
        self.race_generate("16 samples, 640 tokens", rounds=1, new=640, **SAMPLES)
        no_end = [partial(dl.filters.ban, ids=self.model.end_ids)]
        for count in (4, 40):
            prompts = [self.prompt(number) for number in range(count)]
            self.race(
                f"greedy, {count} prompts in one batch",
                lambda _, p=prompts: [
                    r.token_ids for r in dl.run_many(greedy, self.model, p, 64, filters=no_end)
                ],  # type: ignore[misc]
                lambda _, p=prompts: self.theirs(*p),  # type: ignore[misc]
                same=True,
                rounds=1,
            )

    def speculation(self) -> None:
        drafts: dict[str, Any] = {"lookup": (lookup_draft, 8, {"prompt_lookup_num_tokens": 8})}
        small: Any = None
        if "gpt2" in self.model.name:
            small = dl.load_model("distilbert/distilgpt2")
            assistant = {"assistant_model": load_network(small.name)}
            drafts["distilgpt2"] = (partial(model_draft, small), 2, assistant)
        texts = {
            "repetitive": ([self.model.encode(text) for text in REPETITIVE], 64),
            "fresh": ([self.prompt(number) for number in range(len(REPETITIVE))], 16),
        }
        for name, (propose, length, peer) in drafts.items():
            for kind, (prompts, new) in texts.items():
                self.race_draft(
                    f"{name}, {kind} text", propose, length, peer, prompts, new, small
                )

    def race_draft(
        self,
        name: str,
        propose: Any,
        length: int,
        peer: Any,
        prompts: Any,
        new: int,
        small: Any,
    ) -> None:
        def ours(number: int) -> Any:
            if small:
                small.forget()
            cold = [partial(temperature, t=0)]
            steps = speculative(self.model, prompts[number], propose, length, new, cold)
            return [[step.token for step in steps]]

        def plain(number: int) -> Any:
            return [[step.token for step in greedy(self.model, prompts[number], new)]]

        def theirs(number: int) -> Any:  # its lookup can run past the limit
            return [self.theirs(prompts[number], new=new, min_new_tokens=None, **peer)[0][:new]]

        self.race(f"{name}, against our greedy", ours, plain, same=True)
        self.race(f"{name}, against transformers' own", ours, theirs, same=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["core", "growth", "speculation"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--models", nargs="+", default=MODELS[:2])
    parser.add_argument("--rounds", type=int, choices=range(1, len(REPETITIVE) + 1), default=5)
    options = parser.parse_args()
    transformers.logging.set_verbosity_error()
    print(
        f"{platform.machine()}, {torch.get_num_threads()} threads, "
        f"torch {torch.__version__}, transformers {transformers.__version__}"
    )
    for name in options.models:
        network = load_network(name)
        ends = network.generation_config.eos_token_id  # and none of its other presets
        network.generation_config = transformers.GenerationConfig(eos_token_id=ends)
        bench = Bench(dl.load_model(name), network, options.rounds)
        for warm_up in (bench.ours, bench.theirs):
            warm_up(bench.prompt(39), new=4)
        print(
            f"\n| {name} on {network.device} | ours, ms | peer, ms | speed |\n|---|---|---|---|"
        )
        for part in options.parts:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
