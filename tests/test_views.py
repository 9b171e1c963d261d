import warnings
from math import nan

import pytest
from matplotlib.mathtext import MathTextParser

import decoding_lib as dl
from decoding_lib.engine.passages import passage
from decoding_lib.markup.blocks import table
from decoding_lib.models import TableModel
from decoding_lib.strategies import beam_search, exhaustive_search
from decoding_lib.views import picture, plots, trees
from decoding_lib.views.tokens import candidate_bars, token_chips
from tests.helpers import Page

NASTY = ["$$", "$5_or_$6", "<script>", "&amp;", "_x", '"><img>', "你好", "🔥"]
TOY = TableModel({"": dict.fromkeys(NASTY, 1 / len(NASTY))})


def test_tokens_stay_text_in_html():
    tokens = TOY.encode(" ".join(NASTY))
    result = dl.replay(TOY, tokens, tokens)
    for html in [
        result._repr_html_(),
        result.by_rank().html,
        token_chips(TOY, tokens).html,
        candidate_bars(TOY, result.steps[0]),
        table(NASTY, [NASTY]).html,
    ]:
        page = Page(html)
        assert not {"script", "img"} & page.tags
        assert all(word in page.text for word in NASTY)
        assert html.startswith('<div class="mathjax_ignore"')


def test_a_result_shows_its_text_and_the_alternatives(gpt2):
    (result,) = dl.generate(gpt2, "The color of sky is", max_new_tokens=2)
    page = Page(result._repr_html_())
    assert repr(result) == " the color" and "The color of sky is the color" in page.text
    assert len(page.titles) == 2 and "␣blue" in page.titles[0]


def test_streaming_never_shows_half_a_character(gpt2):
    result = dl.replay(gpt2, "a\t", gpt2.encode("你好🔥\n"))
    frames = [
        Page(passage(gpt2, result.prompt, result.steps[:n])).text
        for n in range(len(result.steps) + 1)
    ]
    assert not any("\ufffd" in frame for frame in frames)
    assert frames[-1] == "a⇥你好🔥↵\n"


def every_figure():
    prompt, title = TOY.encode("$$"), "$5 or $6 你好"
    seen = {"$a$": dl.peek(TOY, prompt)}
    yield plots.distributions(TOY, seen, title)
    yield plots.cumulative(TOY, seen, 0.5, title)
    yield plots.bars(NASTY, {"_x": range(8), "$y$": range(8)}, title, "$y$")
    yield plots.lines([1, 10], {"_x": [1, 10], "$y$": [2, 3]}, title, "$x$", "$y$", log="xy")
    yield plots.along_text(TOY, list(range(8)), range(1, 9), title, "$y$", log="y")
    yield plots.differences({"$x$": {"_x": (1, 0, 2), "$y$": (1, nan, nan)}}, title, "$x$")
    yield trees.toy_tree(TOY, prompt, exhaustive_search(TOY, prompt, 1), [0], title)
    yield trees.beam_tree(TOY, prompt, list(beam_search(TOY, prompt, 8, 20)), title)


@pytest.mark.parametrize("cjk_font", [True, False])
def test_figures_have_no_mathtext_and_no_empty_boxes(monkeypatch, cjk_font):
    monkeypatch.setattr(
        MathTextParser, "parse", lambda *a, **k: pytest.fail("mathtext was used")
    )
    if not cjk_font:
        monkeypatch.setattr(picture, "fonts", lambda: ["DejaVu Sans"])
        assert picture.drawable("a你") == "a\\u4f60"
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # matplotlib warns of each missing glyph
        for figure in every_figure():
            assert figure.png.startswith(b"\x89PNG") and ": $5 or $6 " in figure.alt


def test_a_legend_keeps_a_name_that_starts_with_an_underscore():
    figure = plots.lines.__wrapped__([1, 2], {"_x": [1, 2], "y": [2, 1]}, "", "", "")
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["_x", "y"]


def test_the_beam_tree_has_no_overlapping_labels(gpt2):
    prompt = gpt2.encode("Internationalization and telecommunications")
    steps = list(beam_search(gpt2, prompt, 8, 20))
    for end in [1, 5, 12, 20]:
        figure = trees.beam_tree.__wrapped__(gpt2, prompt, steps[:end], "title")
        boxes = [text.get_window_extent() for text in figure.axes[0].texts if text.get_text()]
        assert not any(a.overlaps(b) for i, a in enumerate(boxes) for b in boxes[:i])
        assert all(figure.bbox.contains(*box.max) for box in boxes)


def test_characters_that_hide_or_turn_the_text_are_escaped(gpt2):
    text = "a\u202eb\0c\rd 👩\u200d🔬 שלום"
    result = dl.replay(gpt2, text, gpt2.encode(text))
    for html in [result._repr_html_(), table([text], [[text]]).html]:
        assert Page(html).text.count(r"a\u202eb\u0000c\u000dd " + "👩\u200d🔬 שלום") == 2
    assert picture.drawable("a\u202eb") == r"a\u202eb"


def test_chips_can_be_read_without_their_styles():
    assert Page(token_chips(TOY, [4, 0]).html).text == "_x\xa04 $$\xa00"
