"""See what a learner's own loop gives to a transformers network."""

from collections.abc import Container, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def watching(network: Any, withheld: Container[str] = ()) -> Iterator[list[dict[str, Any]]]:
    """Gathers each call's arguments by name. The network does not get those that are withheld."""
    calls: list[dict[str, Any]] = []

    def note(_: Any, args: tuple[Any, ...], named: dict[str, Any]) -> Any:
        named = {name: value for name, value in named.items() if name not in withheld}
        calls.append(dict(zip(["input_ids"], args)) | named)
        return args, named

    with network.register_forward_pre_hook(note, with_kwargs=True):
        yield calls
