"""How language models choose their next token: the library behind the course."""

from decoding_lib import constraints, filters, metrics, strategies, texts
from decoding_lib.engine.filtering import apply_filters
from decoding_lib.engine.records import BeamStep, Step, record
from decoding_lib.engine.results import Result, compare
from decoding_lib.engine.runners import (
    last,
    next_tokens,
    peek,
    replay,
    run,
    run_beams,
    run_many,
)
from decoding_lib.generation import generate
from decoding_lib.language import set_language
from decoding_lib.models import Model, load_model, load_toy, prefixes
from decoding_lib.paths import DATA
