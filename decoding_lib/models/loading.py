"""Load a Hugging Face network and its tokenizer, or say why that cannot be done."""

import gc
import json
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import torch
import transformers
from transformers.models.auto.modeling_auto import (
    MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    MODEL_FOR_MASKED_LM_MAPPING_NAMES,
    MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES,
)

from decoding_lib.language import tr
from decoding_lib.models.base import Model
from decoding_lib.models.files import download, find_local, locate
from decoding_lib.models.memory import return_free_memory
from decoding_lib.models.pretrained import PretrainedModel

Name = str | os.PathLike[str]
DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}
IN_USE: WeakValueDictionary[Any, Model] = WeakValueDictionary()


def fault_of_device(device: str) -> str:
    """A driver may list a GPU that this build of torch cannot compute on."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # torch warns at length, and we say it in a line
        if device.startswith("cuda") and not torch.cuda.is_available():
            return tr("this build of torch and the driver do not work together")
        try:
            float(torch.ones(2, device=device).sum())
        except (RuntimeError, AssertionError) as error:
            return str(error).strip().split("\n")[0]
    return ""


def pick_device(device: str = "auto") -> torch.device:
    if device == "auto":
        device = os.environ.get("DECODING_DEVICE") or "auto"
    listed = [f"cuda:{i}" for i in range(torch.cuda.device_count())]
    listed += ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    if device == "auto":
        faults = []
        while fault := fault_of_device(listed[0]):
            faults.append(f"{listed.pop(0)} ({fault})")
        if faults:
            print(
                tr(
                    "Running on {device}, as torch cannot use {other}.",
                    device=listed[0],
                    other=faults[0],
                )
            )
        return torch.device(listed[0])
    if str(device) not in listed and f"{device}:0" not in listed:
        raise ValueError(
            tr(
                "device (or DECODING_DEVICE) must be auto or one that this machine has "
                "({listed}), not {device!r}.",
                listed=", ".join(listed),
                device=device,
            )
        )
    if fault := fault_of_device(str(device)):
        raise ValueError(
            tr(
                "torch cannot use {device} ({fault}). Choose auto or cpu.",
                device=device,
                fault=fault,
            )
        )
    return torch.device(device)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """The readers of JSON, tokenizers and weights each have their own errors."""
    try:
        yield
    except Exception as error:
        cause = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
        raise ValueError(
            tr(
                "The files of {name!r} could not be read ({cause}). If one is cut off or "
                "damaged, delete it, and copy or download it again.",
                name=name,
                cause=cause,
            )
        ) from error


def reader_for(name: str, folder: Path) -> Any:
    """The class of transformers that loads this kind of model."""
    with reading(name):
        settings = json.loads((folder / "config.json").read_bytes())
    kind = settings.get("model_type")
    # BERT and its kin are listed as causal too, because they can be retrained as decoders.
    encoder = kind in MODEL_FOR_MASKED_LM_MAPPING_NAMES and not settings.get("is_decoder")
    if settings.get("is_encoder_decoder", kind in MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES):
        if kind in MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES:
            return transformers.AutoModelForSeq2SeqLM
    elif kind in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES and not encoder:
        return transformers.AutoModelForCausalLM
    raise ValueError(
        tr(
            "{name!r} (of type {kind!r}) is not a model from text to text that "
            "transformers has built in. Encoders, and models that bring their own code, "
            "do not work here. Try 'openai-community/gpt2'.",
            name=name,
            kind=kind,
        )
    )


def load_network(name: Name, device: str = "auto", dtype: str = "float32") -> Any:
    """The plain transformers model. float32 even if stored smaller: rounding changes tokens."""
    name = os.fspath(name)
    place = pick_device(device)
    if dtype not in DTYPES:
        raise ValueError(
            tr(
                "dtype must be one of {dtypes}, not {dtype!r}.",
                dtypes=", ".join(DTYPES),
                dtype=dtype,
            )
        )
    folder = locate(name)
    reader = reader_for(name, folder)
    # A loading bar would put widget state into the learner's notebook file.
    previous = transformers.logging.set_tqdm_hook(
        lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True})
    )
    try:
        with reading(name):
            network = reader.from_pretrained(
                folder, dtype=DTYPES[dtype], local_files_only=True, trust_remote_code=False
            )
    finally:
        transformers.logging.set_tqdm_hook(previous)
    return network.to(place).eval().requires_grad_(False)


def load_tokenizer(name: Name) -> Any:
    folder = locate(os.fspath(name))
    with reading(os.fspath(name)):
        return transformers.AutoTokenizer.from_pretrained(
            folder, local_files_only=True, trust_remote_code=False
        )


def load(name: str, device: str, dtype: str) -> Model:
    """A notebook keeps its old outputs, which refer to their model. So a rerun must share it."""
    place = str(pick_device(device))
    reader_for(name, find_local(name) or download(name, weights=False))  # before the weights
    files = [file for file in sorted(locate(name).resolve().iterdir()) if file.is_file()]
    key = (name, place, dtype, *((file, file.stat().st_mtime_ns) for file in files))
    if (model := IN_USE.get(key)) is None:
        gc.collect()
        for other in IN_USE.values():  # loading is when memory is shortest
            other.forget(free=True)
        model = PretrainedModel(load_network(name, place, dtype), load_tokenizer(name), name)
        IN_USE[key] = model
        gc.collect()
        return_free_memory()
    return model


def adopt(network: Any, tokenizer: Any, moved: bool) -> Model:
    if not (
        isinstance(network, torch.nn.Module) and hasattr(network, "generate") and tokenizer
    ):
        raise TypeError(
            tr(
                "load_model takes a name or a folder alone, or a transformers model that "
                "can generate together with its tokenizer: load_model(network, "
                "tokenizer=tokenizer)."
            )
        )
    if moved:
        raise ValueError(
            tr("Your network keeps its device and dtype. Change them with network.to().")
        )
    return PretrainedModel(network, tokenizer, str(network.name_or_path) or "your network")
