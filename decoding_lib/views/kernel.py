"""What an explorer needs of the kernel: its event loop, its Interrupt, and which cell runs."""

import asyncio
import linecache
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from IPython import get_ipython

from decoding_lib.language import tr
from decoding_lib.markup.blocks import note

PATIENCE_SECONDS = 3
CLOSERS: dict[str, list[tuple[int, Callable[[], None]]]] = {}  # by cell, each with its run


def background_loop() -> asyncio.AbstractEventLoop | None:
    """The kernel's event loop, where the page can be trusted to show updates made from it."""
    try:
        return None if "google.colab" in sys.modules else asyncio.get_running_loop()
    except RuntimeError:
        return None


def cells_run() -> int:
    return getattr(get_ipython(), "execution_count", 0)


def until_cell_reruns(close: Callable[[], None]) -> None:
    """Close what earlier runs of this cell made, and keep `close` for its next run."""
    if not (request := getattr(get_ipython(), "parent_header", None)):
        return
    cell = request["metadata"].get("cellId") or request["content"].get("code", "")
    made = CLOSERS.setdefault(cell, [])
    while made and made[0][0] != cells_run():
        made.pop(0)[1]()
    made.append((cells_run(), close))


@contextmanager
def interruptible(status: Any) -> Iterator[None]:
    """Between cells the kernel ignores Interrupt, and calls itself idle even while we work."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    advice = note(tr("This step is taking long. To stop it, choose Kernel ▸ Interrupt Kernel."))
    timer = threading.Timer(PATIENCE_SECONDS, setattr, [status, "value", advice])
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        timer.start()
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
        timer.cancel()
        status.value = ""


def explain(error: BaseException) -> str:
    """What went wrong and, unless it is one of our own messages, at which line of the notebook."""
    calls = list(traceback.walk_tb(error.__traceback__))
    own = [call for call in calls if call[0].f_globals.get("__name__") == "__main__"]
    ours = calls[-1][0].f_globals.get("__name__", "").startswith("decoding_lib")
    if ours and type(error) is ValueError:
        return str(error)
    stopped = isinstance(error, KeyboardInterrupt)
    what = tr("Stopped by Interrupt.") if stopped else f"{type(error).__name__}: {error}"
    if not own:
        return what
    code, number = own[-1][0].f_code, own[-1][1]
    line = linecache.getline(code.co_filename, number).strip()
    where = tr("In {name}, line {number}: {line}", name=code.co_name, number=number, line=line)
    return f"{what}\n{where}"
