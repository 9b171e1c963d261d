"""The engines that the benchmark races against. Each takes transformers' setting names."""

import multiprocessing
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from typing import Any

import torch
import transformers

from decoding_lib.models import Tokens
from decoding_lib.models.loading import load_network

Engine = Callable[
    ..., list[Tokens]
]  # (prompt, new tokens, **settings) -> each text's new tokens
LOADED: list[Any] = []  # in CTranslate2's process


def in_transformers(model: Any) -> Engine:
    network = load_network(model.name, str(model.device))
    presets = network.generation_config  # of which only the special tokens stay
    network.generation_config = transformers.GenerationConfig(
        eos_token_id=presets.eos_token_id, decoder_start_token_id=presets.decoder_start_token_id
    )

    def generate(prompt: Tokens, new: int, **settings: Any) -> list[Tokens]:
        ids = torch.tensor([prompt], device=network.device)
        limits = {"max_new_tokens": new, "min_new_tokens": new, "top_k": None}
        limits |= {"top_k": 0} if settings.get("do_sample") else {}
        output = network.generate(
            ids, attention_mask=torch.ones_like(ids), **limits, **settings
        )
        return output[:, -new:].tolist()

    return generate


def in_ctranslate2(model: Any) -> Engine:
    """In a process of its own: in one with torch, the two slow each other's threads."""
    import ctranslate2

    process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with tempfile.TemporaryDirectory() as folder:
        converter = ctranslate2.converters.TransformersConverter(model.folder)
        converter.convert(folder, quantization="float32", force=True)
        process.submit(load_here, folder, model.reads_source, torch.get_num_threads()).result()

    def generate(prompt: Tokens, new: int, **settings: Any) -> list[Tokens]:
        options = {"beam_size": settings.get("num_beams", 1)}
        options["num_hypotheses"] = settings.get("num_return_sequences", 1)
        if settings.get("do_sample"):
            options |= {"sampling_topk": 0, "sampling_topp": settings["top_p"]}
        tokens = model.tokenizer.convert_ids_to_tokens(prompt)
        texts = process.submit(generate_here, tokens, new, options).result()
        return [model.tokenizer.convert_tokens_to_ids(each) for each in texts]

    return generate


def load_here(folder: str, translates: bool, threads: int) -> None:
    import ctranslate2

    kind = ctranslate2.Translator if translates else ctranslate2.Generator
    LOADED.append(kind(folder, compute_type="float32", intra_threads=threads))


def generate_here(tokens: list[str], new: int, options: dict[str, Any]) -> list[list[str]]:
    if hasattr(engine := LOADED[0], "translate_batch"):
        limits = {"max_decoding_length": new, "min_decoding_length": new}
        return engine.translate_batch([tokens], **limits, **options)[0].hypotheses
    limits = {"max_length": new, "min_length": new, "include_prompt_in_result": False}
    return engine.generate_batch([tokens], **limits, **options)[0].sequences


def installed(model: Any) -> dict[str, Engine]:
    peers = {"transformers": in_transformers(model)}
    if find_spec("ctranslate2") and model.device.type == "cpu":
        peers["CTranslate2"] = in_ctranslate2(model)
    return peers
