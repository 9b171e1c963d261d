"""The Chinese edition: all that a learner reads, with the same logic."""

import ast
import re

import nbformat
import pytest

import decoding_lib as dl
from decoding_lib import views
from decoding_lib.course.cli import main
from decoding_lib.exercises import check
from decoding_lib.exercises.exercise import all_exercises
from decoding_lib.language import catalogue
from decoding_lib.metrics import diversity, has_word, rep_n, words
from decoding_lib.views import picture
from tests.helpers import ROOT, Page
from tools.catalogue import faults
from tools.code_translation import Translator, logic_of, without_notes

LESSONS = [path.name for path in sorted((ROOT / "notebooks").glob("*.ipynb"))]
HAN = re.compile("[\u4e00-\u9fff]")
SENTENCE = re.compile(r"[A-Za-z']{2,}( [a-z']{1,12}){2}")
CODE = """plots.bars(x, title="Who gains?", y=f"{n} of {total:,}")  # a note
prompt = "My name is"

# zh: "Who gains?" => "谁得益？"
# zh: f"{n} of {total:,}" => f"{total:,} 个中的 {n} 个"
# zh: # a note => # 注释
# zh keeps: "My name is"
"""


@pytest.mark.slow
def test_a_missing_stale_or_broken_entry_of_the_catalogue_is_found(monkeypatch):
    assert faults() == []
    spoilt = catalogue("zh") | {
        "Passed.": "",
        "Step {step}.": "第 {stp} 步。",
        "Gone.": "没了。",
    }
    monkeypatch.setattr("tools.catalogue.catalogue", lambda _: spoilt)
    assert len(faults()) == 3


def test_no_error_or_note_of_the_library_passes_the_catalogue_by():
    for file in (ROOT / "decoding_lib").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            shows = ("ValueError", "TypeError", "note", "caption", "slider", "menu", "button")
            if isinstance(node, ast.Call) and ast.unparse(node.func) in shows and node.args:
                parts = getattr(node.args[0], "values", node.args[:1])
                text = "".join(str(p.value) for p in parts if isinstance(p, ast.Constant))
                assert not re.search("[a-z]{3}", text) or file.name == "source.py", (file, text)


def test_verdicts_hints_errors_and_controls_speak_chinese():
    dl.set_language("zh")
    exercise, toy = all_exercises()["top_k"], dl.load_toy("dream")
    verdict = check(exercise.define(exercise.bug))
    explorer = views.filter_explorer(toy, "a", lambda: [lambda row: dl.filters.top_k(row, 2)])
    with pytest.raises(ValueError) as error:
        dl.generate(toy, "a", num_beams=0)
    labels = [explorer.step_slider.description, explorer.prompt_box.description]
    for text in [
        repr(verdict),
        verdict.hint,
        str(error.value),
        Page(explorer.html).text,
        *labels,
    ]:
        assert HAN.search(text) and not SENTENCE.search(text), text
    dl.set_language("en")
    assert repr(check(exercise.solution)).startswith("Passed.")


def test_with_no_font_the_learner_is_told_once_and_can_still_read_the_title(monkeypatch):
    monkeypatch.setattr(picture, "fonts", lambda: ["DejaVu Sans"])
    monkeypatch.setattr(picture, "find_new_fonts", lambda: None)
    monkeypatch.setattr(picture, "ADVISED", [])
    dl.set_language("zh")
    toy = dl.load_toy("dream")
    first, second = (
        Page(views.plots.distributions(toy, {"": dl.peek(toy, "a")}, "谁得益？").html()).text
        for _ in range(2)
    )
    assert "fonts-noto-cjk" in first and "fonts-noto-cjk" not in second and "谁得益？" in second


def test_code_is_translated_and_its_logic_is_not():
    translator = Translator([CODE])
    assert translator(without_notes(CODE)) == (
        'plots.bars(x, title="谁得益？", y=f"{total:,} 个中的 {n} 个")  # 注释\n'
        'prompt = "My name is"'
    )
    assert translator.faults() == []


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('title="Who gains?"', 'title="Who wins?"', "line for 'Who wins.*no longer has"),
        ("prompt =", "# why\nprompt =", "line for # why"),
        ("中的 {n} 个", "中的 {n + 1} 个", "changes the logic"),
    ],
)
def test_a_missing_or_stale_note_is_a_fault(old, new, message):
    translator = Translator([code := CODE.replace(old, new)])
    translator(without_notes(code))
    assert re.search(message, " ".join(translator.faults()))


@pytest.mark.parametrize("name", LESSONS)
def test_both_editions_have_the_same_logic_and_the_same_numbers(name):
    editions = [
        nbformat.read(ROOT / folder / name, 4) for folder in ["notebooks", "notebooks/zh"]
    ]
    english, chinese = (
        [c for c in each.cells if c.cell_type == "code"][2:] for each in editions
    )

    def shown(cell):
        return "".join(o.get("text") or o.data["text/plain"] for o in cell.outputs)

    for ours, theirs in zip(english, chinese, strict=True):
        assert logic_of(ours.source) == logic_of(theirs.source)
        if not ours.metadata.get("tags") and "image/png" not in str(ours.outputs):
            numbers = [sorted(re.findall(r"\d+\.\d+", shown(cell))) for cell in (ours, theirs)]
            assert numbers[0] == numbers[1]
        for output in theirs.outputs:
            if "image/png" in output.get("data", {}):
                assert HAN.search(output.data["text/plain"].partition(": ")[2])


def test_chinese_text_is_counted_by_its_characters():
    assert words("我用 Python 写代码，好。OK!") == [
        "我",
        "用",
        "Python",
        "写",
        "代",
        "码，",
        "好。",
        "OK!",
    ]
    assert rep_n("我爱你我爱你", 2) == pytest.approx(40) and diversity("今天天气很好。") == 1
    assert has_word("医生和护士在医院里。", "护士") and has_word("他有一只cat。", "Cat")
    assert not any(
        has_word(*pair) for pair in [("医，生", "医生"), ("生病就医", "医生"), ("cats", "cat")]
    )


@pytest.mark.parametrize("folder", ["notebooks", "notebooks/zh"])
@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_is_a_deck_of_slides(folder, name):
    cells = nbformat.read(ROOT / folder / name, 4).cells
    kinds = [cell.metadata.slideshow.slide_type for cell in cells]
    assert kinds.count("slide") + kinds.count("subslide") >= 12
    for i, (cell, kind) in enumerate(zip(cells, kinds)):
        if "import decoding_lib as dl" in cell.source or "find_spec" in cell.source:
            assert kind == "skip"
        if re.search(r"\*\*(Predict:|先猜一猜：)", cell.source):
            assert "-" not in kinds[i + 1 : i + 3]


def test_the_command_speaks_chinese(capsys):
    with pytest.raises(SystemExit):
        main(["download", "--lang", "zh", "--help"])
    assert "再把它们复制到一个文件夹" in capsys.readouterr().out
