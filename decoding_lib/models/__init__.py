"""Models: probability tables and Hugging Face networks, behind one interface."""

from os import PathLike, fspath

from decoding_lib.models.base import Model, Tokens, prefixes
from decoding_lib.models.table import TableModel, load_toy


def load_model(
    name: str | PathLike[str], device: str = "auto", dtype: str = "float32"
) -> Model:
    """Load a causal language model, by its name on the Hugging Face hub or from a folder.

    "auto" takes the device in DECODING_DEVICE if that is set, else CUDA, then MPS, then the CPU.
    While a model is in use, loading it again gives the same one.
    """
    # transformers takes seconds to import, and the toy models do not need it.
    from decoding_lib.models.loading import load

    return load(fspath(name), device, dtype)
