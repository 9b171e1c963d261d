"""Call a learner's function without letting it raise, print or loop for ever."""

import copy
import io
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from decoding_lib.exercises.answers import plain
from decoding_lib.exercises.exercise import Case, Exercise
from decoding_lib.exercises.source import Function
from decoding_lib.language import tr

# One call is stopped only when it is past both. The count is the same on any machine, however
# busy; the time spares a right answer that takes many cheap steps.
INSTRUCTIONS, SECONDS = 200_000, 1.0
BYTES = 2**30
CHECKING = ContextVar("checking", default=False)


class Attempt(NamedTuple):
    value: Any
    error: BaseException | None
    printed: str
    changed_input: bool


class Stopwatch:
    """A trace function for the learner's own code. Unlike an alarm, it works everywhere."""

    def __init__(self, function: Function) -> None:
        self.function, self.running = function, True
        self.notebook = getattr(getattr(function, "func", function), "__globals__", None)

    def call(self, *case: Any) -> Any:
        self.count, self.deadline = 0, time.thread_time() + SECONDS
        sys._getframe().f_trace_opcodes = True  # or Python 3.12 reports no instructions at all
        sys.settrace(self)
        return self.function(*case)

    def __call__(self, frame: FrameType, event: str, arg: Any) -> Any:
        if frame.f_globals is not self.notebook:
            return None
        frame.f_trace_opcodes = True  # a loop on one line gives no other sign
        self.count += 1
        if (
            self.count > INSTRUCTIONS
            and event == "opcode"
            and time.thread_time() > self.deadline
        ):
            raise TooSlow(self, frame)
        return self


class TooSlow(BaseException):  # not an Exception, so that `except Exception` lets it by
    def __del__(self) -> None:
        # Raising it ended the tracing. If a bare `except` has swallowed it, trace again.
        watch, frame = self.args
        if watch.running:
            frame.f_trace = watch
            sys.settrace(watch)


@contextmanager
def memory_cap() -> Iterator[None]:
    """No trace function sees inside a call such as list(cycle(...)). Only Linux has this cap."""
    if sys.platform != "linux":
        yield
        return
    import resource

    limits = resource.getrlimit(resource.RLIMIT_DATA)
    cap = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize() + BYTES
    resource.setrlimit(
        resource.RLIMIT_DATA, (cap if limits[0] < 0 else min(cap, limits[0]), limits[1])
    )
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, limits)


def attempt(function: Function, exercise: Exercise, case: Case) -> Attempt:
    """Call the function on a copy of the arguments, for as long as the stopwatch allows."""
    given = copy.deepcopy(case)
    before, watch = repr(given), Stopwatch(function)
    value, error, printed = None, None, io.StringIO()
    tracer, checking = sys.gettrace(), CHECKING.set(True)
    with redirect_stdout(printed), memory_cap():
        try:
            value = plain(exercise.observe(watch.call, *given))
        except KeyboardInterrupt:
            raise
        except BaseException as raised:
            error = raised
        finally:
            watch.running = False
            sys.settrace(tracer)
            CHECKING.reset(checking)
    return Attempt(value, error, printed.getvalue(), repr(given) != before)


def learners_line(function: Function, error: BaseException) -> str:
    """Where in the learner's own cell the error arose."""
    file = getattr(getattr(function, "__code__", None), "co_filename", None)
    own = [each for each in traceback.extract_tb(error.__traceback__) if each.filename == file]
    return tr("line {number}: {line}", number=own[-1].lineno, line=own[-1].line) if own else ""
