from math import isnan, log, nan

import pytest
import torch
from pytest import approx
from scipy.stats import ttest_rel

import decoding_lib as dl
from decoding_lib import metrics
from decoding_lib.models import TableModel
from decoding_lib.texts import human_passages, read_prompts


def test_repetition_by_hand():
    assert [metrics.rep_n("I love it I love it", n) for n in (2, 3, 4, 7)] == approx(
        [40, 25, 0, 0]
    )
    assert metrics.diversity("I love it\nI  love it") == approx(0.45)
    assert metrics.diversity("我爱你我爱你") == approx(0.45)
    assert isnan(metrics.diversity("")) and isnan(metrics.diversity("Yes, it is."))


def test_perplexity_and_coherence_by_hand():
    toy = TableModel({"": {"a": 0.5, "b": 0.5}, "a": {"a": 0.2, "b": 0.8}})
    result = dl.replay(toy, "a", toy.encode("b a"))
    assert metrics.perplexity(result) == approx((0.8 * 0.5) ** -0.5)
    assert metrics.coherence(result) == approx(log(0.8 / 0.5) / 2)


def test_entropy_and_isotropy_by_hand():
    assert metrics.entropy(torch.tensor([0.5, 0.25, 0.25, 0]).log()) == approx(1.5)
    assert metrics.isotropy(torch.tensor([[1.0, 0], [2, 0], [0, 3]])) == approx(2 / 3)


def test_the_interval_is_about_two_standard_errors():
    assert metrics.mean_interval([0, 1] * 50) == approx((0.5, 0.402, 0.598), abs=0.015)


@pytest.mark.parametrize(
    "content",
    ["One\n天空是\n", "\ufeffOne\r\n天空是", "\n One \n \t\n\n天空是\n\n", "One\r天空是\r"],
)
def test_a_prompts_file_as_people_save_it(tmp_path, content):
    (tmp_path / "p.txt").write_bytes(content.encode())
    assert read_prompts(tmp_path / "p.txt") == ["One", "天空是"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("天空是".encode("gbk"), "not UTF-8"),
        ("café".encode("cp1252"), "not UTF-8"),
        ("One".encode("utf-16"), "not UTF-8"),
        ("One".encode("utf-16-le"), "not UTF-8"),
        (b" \n", "It has 0"),
    ],
)
def test_a_bad_prompts_file_is_explained(tmp_path, content, message):
    (tmp_path / "p.txt").write_bytes(content)
    with pytest.raises(ValueError, match=f"p.txt .*{message}"):
        read_prompts(tmp_path / "p.txt")


def test_a_non_breaking_space_in_a_prompts_file_is_a_space(tmp_path):
    (tmp_path / "p.txt").write_bytes("One\xa0two".encode())
    assert read_prompts(tmp_path / "p.txt") == ["One two"]


def test_human_passages_are_plain_distinct_paragraphs():
    passages = human_passages(40)
    assert len(set(passages)) == 40 and passages[:3] == human_passages(3)
    assert all(len(opening.split()) == 12 and "\n" not in rest for opening, rest in passages)


def test_variety_by_hand():
    assert metrics.variety(["a b", "a b", "b a"]) == 0 and metrics.variety(["a", "b", ""]) == 1
    assert metrics.variety(["a b", "b c"]) == approx(2 / 3) and isnan(
        metrics.variety(["a", ""])
    )


@pytest.mark.parametrize("count", [2, 3, 12, 200])
def test_a_paired_difference_has_students_interval(count):
    ours, theirs = torch.randn(2, count, generator=torch.Generator().manual_seed(0)).tolist()
    mean, low, high = metrics.paired_difference([*ours, nan, 5], [*theirs, 1, nan])
    expected = ttest_rel(ours, theirs).confidence_interval()
    assert (mean, high - low) == approx(
        (sum(expected) / 2, expected.high - expected.low), rel=0.02
    )


def test_one_value_has_no_interval():
    for mean, *bounds in [metrics.mean_interval([2, nan]), metrics.paired_difference([3], [1])]:
        assert mean == 2 and all(map(isnan, bounds))
    assert all(map(isnan, metrics.mean_interval([nan])))
