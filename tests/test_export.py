"""The file that a learner takes away from lesson 13."""

import runpy

import pytest

from decoding_lib.exercises import save_as_file

NOTEBOOK = """
import torch.nn.functional as F
from math import inf, sqrt as root
import decoding_lib as dl

double = lambda x: 2 * x
triple = lambda x: 3 * x

def half(x):
    return x / 2

other_name = half

def mine(x):
    return min(inf, other_name(double(triple(root(x))))), F.relu.__name__

def leans_on_ours():
    return dl.DATA
"""


def test_the_file_has_all_that_it_needs_and_overwrites_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cells.py").write_text(NOTEBOOK)
    (tmp_path / "saved.py").write_text("my own notes")
    names = {"__name__": "__main__"}
    exec(compile(NOTEBOOK, str(tmp_path / "cells.py"), "exec"), names)
    for _ in range(2):
        assert save_as_file("saved", names["mine"]) == "Saved as saved_2.py."
    assert runpy.run_path("saved_2.py")["mine"](4) == (6, "relu")
    assert (tmp_path / "saved.py").read_text() == "my own notes"
    with pytest.raises(ValueError, match="uses `dl`"):
        save_as_file("saved", names["leans_on_ours"])
