"""The engines that the benchmark races against. Each takes transformers' setting names."""

import tempfile
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import torch
import transformers

from decoding_lib.models import Tokens
from decoding_lib.models.loading import load_network

Engine = Callable[
    ..., list[Tokens]
]  # (prompt, new tokens, **settings) -> each text's new tokens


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
    import ctranslate2

    with tempfile.TemporaryDirectory() as folder:
        converter = ctranslate2.converters.TransformersConverter(model.folder)
        converter.convert(folder, quantization="float32", force=True)
        kind = ctranslate2.Translator if model.reads_source else ctranslate2.Generator
        engine = kind(folder, compute_type="float32", intra_threads=torch.get_num_threads())

    def generate(prompt: Tokens, new: int, **settings: Any) -> list[Tokens]:
        batch = [model.tokenizer.convert_ids_to_tokens(prompt)]
        options = {"beam_size": settings.get("num_beams", 1)}
        options["num_hypotheses"] = settings.get("num_return_sequences", 1)
        if settings.get("do_sample"):
            options |= {"sampling_topk": 0, "sampling_topp": settings["top_p"]}
        if model.reads_source:
            limits = {"max_decoding_length": new, "min_decoding_length": new}
            (result,) = engine.translate_batch(batch, **limits, **options)
            return [model.tokenizer.convert_tokens_to_ids(each) for each in result.hypotheses]
        limits = {"max_length": new, "min_length": new, "include_prompt_in_result": False}
        return engine.generate_batch(batch, **limits, **options)[0].sequences_ids

    return generate


def installed(model: Any) -> dict[str, Engine]:
    peers = {"transformers": in_transformers(model)}
    if find_spec("ctranslate2") and model.device.type == "cpu":
        peers["CTranslate2"] = in_ctranslate2(model)
    return peers
