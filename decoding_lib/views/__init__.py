"""Everything that is drawn: explorers and their controls, tables, plots and trees."""

from decoding_lib.markup.blocks import table
from decoding_lib.views import plots, trees
from decoding_lib.views.agreement import against, consensus_explorer
from decoding_lib.views.batch import batch_explorer
from decoding_lib.views.beams import beam_view
from decoding_lib.views.clicking import be_the_decoder
from decoding_lib.views.contest import contrastive_view
from decoding_lib.views.controls import Order, Seed, menu, slider, stops, text_box
from decoding_lib.views.cuts import filter_explorer
from decoding_lib.views.drafts import speculative_view
from decoding_lib.views.explorer import LAST, Explorer
from decoding_lib.views.masks import constrained_view
from decoding_lib.views.progress_bar import progress
from decoding_lib.views.shortlist import shortlist_view
from decoding_lib.views.side_by_side import playground
from decoding_lib.views.tokens import token_chips
