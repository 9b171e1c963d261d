"""Find a model's files. The network is used only when they are not on this machine yet."""

import json
import os
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

import huggingface_hub as hub
from huggingface_hub import errors
from safetensors import SafetensorError, safe_open

from decoding_lib.language import tr

# No *.py here: code that comes with a model is neither fetched nor run.
SMALL_FILES = ["*.json", "*.jinja", "merges.txt", "vocab.txt", "*.model", "*.spm"]
# A model loads without these, but then tokenizes, chats or stops in another way.
QUIET_FILES = ["tokenizer*.json", "generation_config.json", "chat_template.*", "merges.txt"]
TOKENIZERS = ["tokenizer.json", "vocab.json", "*.model"]
WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]  # in order of preference
LFS_POINTER = b"version https://git-lfs"


def weight_files(folder: Path) -> list[Path]:
    """Those that transformers would load. Any others beside them do not matter."""
    for name in ["model.safetensors", "pytorch_model.bin"]:
        if (folder / name).is_file():
            return [folder / name]
        if (index := folder / f"{name}.index.json").is_file():
            return [
                folder / n for n in {*json.loads(index.read_bytes())["weight_map"].values()}
            ]
    return []


def fault_of(folder: Path) -> str:
    """What keeps the folder from holding a whole model, or ""."""
    if (folder / "adapter_config.json").is_file() and not (folder / "config.json").is_file():
        return tr("it holds an adapter. Merge that into its base model first, with peft")
    for file in (folder / name for name in wanted_files([f.name for f in folder.glob("*")])):
        if file.is_file() and file.stat().st_size < 200 and LFS_POINTER in file.read_bytes():
            return tr(
                "{file} is a Git LFS pointer, not the file. Run `git lfs pull` there",
                file=file.name,
            )
    try:
        weights = weight_files(folder)
    except (ValueError, KeyError):
        return tr("the index of its weights is damaged. Copy or download it again")
    has_tokenizer = any(any(folder.glob(pattern)) for pattern in TOKENIZERS)
    if not (
        has_tokenizer and weights and all(map(Path.is_file, [folder / "config.json", *weights]))
    ):
        return tr("it must hold config.json, a tokenizer and the weights")
    for file in (file for file in weights if file.suffix == ".safetensors"):
        try:
            safe_open(file, "numpy")
        except SafetensorError:
            return tr(
                "{file} is cut off or damaged. Delete it, and copy or download it again",
                file=file.name,
            )
    return ""


def own_folders(name: str) -> list[Path]:
    """The folder `name`, and its copy in DECODING_MODEL_FOLDER, where they exist."""
    shared = os.environ.get("DECODING_MODEL_FOLDER")
    places = [Path(name), *([Path(shared, name)] if shared else [])]
    return [place.expanduser() for place in places if place.expanduser().is_dir()]


def find_local(name: str) -> Path | None:
    """A whole copy of the model, in a folder or else in the Hugging Face cache."""
    places = own_folders(name)
    with suppress(errors.HFValidationError, errors.LocalEntryNotFoundError):
        # The hub's client compares the cache with the list of files that it saw online.
        places.append(
            Path(hub.snapshot_download(name, allow_patterns=QUIET_FILES, local_files_only=True))
        )
    return next((place for place in places if not fault_of(place)), None)


def download(name: str, weights: bool = True) -> Path:
    """Fetch a model into the Hugging Face cache, or with weights=False only its config."""
    if (folder := Path(name).expanduser()).is_dir():
        raise ValueError(
            tr(
                "The folder {name!r} cannot be loaded: {fault_of}.",
                name=name,
                fault_of=fault_of(folder),
            )
        )
    try:
        # Each of these calls waits and tries again when the hub says that it is busy.
        folder = Path(hub.hf_hub_download(name, "config.json")).parent
        if weights:
            listed = hub.list_repo_files(name, revision=folder.name)
            files = wanted_files([file for file in listed if "/" not in file])
            small = [file for file in files if not is_weights(file)]
            hub.snapshot_download(name, revision=folder.name, allow_patterns=small)
            for file in filter(is_weights, files):  # in this thread, which Ctrl+C can stop
                hub.hf_hub_download(name, file, revision=folder.name)
    except (
        Exception
    ) as error:  # the hub's client raises many kinds, and changes them by version
        faults = [
            tr("The copy in {folder} cannot be loaded: {fault}.", folder=f, fault=fault_of(f))
            for f in own_folders(name)
        ]
        raise ValueError(" ".join([*faults, why_not(name, error)])) from None
    if weights and (fault := fault_of(folder)):
        raise ValueError(
            tr(
                "The download in {folder} cannot be loaded: {fault}.",
                folder=folder,
                fault=fault,
            )
        )
    return folder


def why_not(name: str, error: BaseException) -> str:
    causes = (error, error.__cause__)
    status = next(
        (e.response.status_code for e in causes if isinstance(e, errors.HfHubHTTPError)), 0
    )
    if isinstance(error, errors.HFValidationError):
        return tr(
            "{name!r} is neither a hub name, such as 'openai-community/gpt2', nor a folder.",
            name=name,
        )
    if status in (401, 403, 404):
        return tr(
            "The hub has no model {name!r} that you may read. Check the spelling, such as "
            "'openai-community/gpt2'. For a gated model, run `hf auth login` first.",
            name=name,
        )
    cause, advice = type(error).__name__, tr("Go online and run `decoding-course download`")
    if status:
        cause = tr("the hub kept answering {status}", status=status)
        cause += tr(", too many requests") * (status == 429)
        advice = tr("Try again in a few minutes")
    return tr(
        "{name!r} is not on this machine, and downloading it failed ({cause}). {advice}, or set "
        "HF_ENDPOINT to a mirror, or set DECODING_MODEL_FOLDER to a folder made by "
        "`decoding-course download --to FOLDER`.",
        name=name,
        cause=cause,
        advice=advice,
    )


def is_weights(file: str) -> bool:
    return any(fnmatch(file, pattern) for pattern in WEIGHTS)


def wanted_files(files: list[str]) -> list[str]:
    """The small files, then the weights in one format: a copy that stops early has no weights."""
    weights = next((p for p in WEIGHTS if any(fnmatch(file, p) for file in files)), WEIGHTS[0])
    other_index = "pytorch_model*" if weights == WEIGHTS[0] else "model*.index.json"
    return [
        file
        for file in sorted(files, key=is_weights)
        if any(fnmatch(file, pattern) for pattern in [*SMALL_FILES, weights])
        and not any(fnmatch(file, pattern) for pattern in [other_index, "tf_*", "flax_*", ".*"])
    ]


def locate(name: str) -> Path:
    """The folder that holds the model, after downloading it if need be."""
    return find_local(name) or download(name)
