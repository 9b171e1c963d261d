"""Models: probability tables and Hugging Face networks, behind one interface."""

from os import PathLike, fspath
from typing import Any

from decoding_lib.models.base import Model, Tokens, prefixes
from decoding_lib.models.table import TableModel, load_toy


def load_model(
    name: Any, device: str = "auto", dtype: str = "float32", tokenizer: Any = None
) -> Model:
    """Load a language model, by its name on the Hugging Face hub or from a folder.

    "auto" takes the device in DECODING_DEVICE if that is set, else CUDA, then MPS, then the CPU.
    While a model is in use, loading it again gives the same one.

    Or pass a transformers network that you hold, with its tokenizer. It is left as it is.
    """
    # transformers takes seconds to import, and the toy models do not need it.
    from decoding_lib.models.loading import adopt, load

    if isinstance(name, str | PathLike) and tokenizer is None:
        return load(fspath(name), device, dtype)
    return adopt(name, tokenizer, moved=(device, dtype) != ("auto", "float32"))
