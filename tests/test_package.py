import os
import subprocess
import sys
import zipfile

import pytest

import course
from tests.helpers import ROOT


@pytest.mark.slow
def test_the_wheel_carries_the_lessons_and_the_data(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path], cwd=ROOT, check=True
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    code = (
        "import decoding_lib as dl, decoding_lib.course.cli as cli; print(dl.__file__); "
        "dl.load_toy('dream'); dl.set_language('zh'); cli.main(['start', '--no-launch'])"
    )
    installed = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    output = subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path, env=installed, text=True
    )
    assert output.startswith(str(tmp_path / "site"))
    assert len(list((tmp_path / "site/decoding_lib/course/jupyter").rglob("*.json"))) == 2
    for pattern in ["*.ipynb", "zh/*.ipynb"]:
        assert len(list((tmp_path / "decoding-lessons").glob(pattern))) == 15


@pytest.mark.parametrize(
    ("system", "machine", "python", "advice"),
    [
        ("Darwin", "x86_64", "macosx", "Intel Mac.*Colab"),
        ("Windows", "ARM64", "win-arm64", "on ARM.*WSL"),
    ],
)
def test_a_machine_without_torch_is_told_before_pip_runs(
    system, machine, python, advice, tmp_path, monkeypatch
):
    monkeypatch.setattr("platform.system", lambda: system)
    monkeypatch.setattr("platform.machine", lambda: machine)
    monkeypatch.setattr("sysconfig.get_platform", lambda: python)
    monkeypatch.setattr(course, "VENV", tmp_path / ".venv")
    with pytest.raises(SystemExit, match=advice):
        course.install("")
    assert not course.VENV.exists()
