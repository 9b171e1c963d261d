"""Checked exercises. Each is found by its function's name."""

from decoding_lib.exercises.checker import check
from decoding_lib.exercises.export import save_as_file
from decoding_lib.exercises.stand_ins import yours_or_ours
