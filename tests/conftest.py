import hypothesis
import pytest

import decoding_lib as dl
from tests.helpers import GPT2, SMOL

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """`-m quick` selects the tests that need no real model, kernel, browser or build."""
    for item in items:
        real_model = {"gpt2", "smol", "instruct", "t5"} & set(getattr(item, "fixturenames", []))
        if item.path.suffix == ".py" and not real_model and not item.get_closest_marker("slow"):
            item.add_marker("quick")
        # In a parallel run, a notebook's cells stay together, and so do tests that share a model.
        if item.path.suffix == ".ipynb" or real_model or item.path.stem == "test_browser":
            item.add_marker(pytest.mark.xdist_group(item.path.stem))


@pytest.fixture(scope="module")
def gpt2():
    return dl.load_model(GPT2)


@pytest.fixture(scope="module")
def smol():
    return dl.load_model(SMOL)


@pytest.fixture(scope="module")
def instruct():
    return dl.load_model("HuggingFaceTB/SmolLM2-135M-Instruct")


@pytest.fixture(scope="module")
def t5():
    return dl.load_model("google-t5/t5-small")


@pytest.fixture(autouse=True)
def in_english_again():
    yield
    dl.set_language("en")
