"""Strategies. Each file has the plain functions that a lesson builds, then the strategy that
runs them with checks and filters, and yields a record of each step."""

from decoding_lib.strategies.beam import beam_search
from decoding_lib.strategies.contrastive import contrastive_search
from decoding_lib.strategies.exhaustive import exhaustive_search
from decoding_lib.strategies.loop import greedy, write
from decoding_lib.strategies.sampling import gumbel_draw, sample
