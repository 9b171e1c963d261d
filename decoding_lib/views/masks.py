"""Constrained decoding: the distribution under the mask, and what came of the text."""

from decoding_lib.constraints import Outcome, outcome
from decoding_lib.engine.results import Result
from decoding_lib.language import tr
from decoding_lib.markup.blocks import note
from decoding_lib.markup.palette import FINISHED, PENALTY
from decoding_lib.views.frames import Frame, token_view


def constrained_view(frame: Frame) -> str:
    """The text is judged by the control named `schema`, if there is one."""
    if not frame.done or "schema" not in frame.values:
        return note(tr("Writing …")) * (not frame.done) + token_view(frame)
    found = outcome(Result(frame.model, frame.prompt, frame.steps), frame.values["schema"])
    verdicts: dict[Outcome, str] = {
        "valid": tr("Valid: this is whole JSON, and it fits the schema."),
        "cut short": tr("Cut short: the length limit came first. Allow more new tokens."),
        "not JSON": tr("Not JSON: the model ended its answer, but a program cannot read it."),
        "wrong shape": tr("Wrong shape: this is JSON, but it does not fit the schema."),
    }
    return note(verdicts[found], FINISHED if found == "valid" else PENALTY) + token_view(frame)
