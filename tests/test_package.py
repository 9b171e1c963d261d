import os
import subprocess
import sys
import zipfile

import pytest

from decoding_lib.course.cli import main
from tests.helpers import ROOT


def test_start_never_overwrites(tmp_path, capsys):
    assert main(["start", str(tmp_path), "--no-launch"]) == 0
    (tmp_path / "04_temperature.ipynb").write_text("my work")
    (tmp_path / "05_top_k.ipynb").unlink()
    assert main(["start", str(tmp_path), "--no-launch"]) == 0
    assert (tmp_path / "04_temperature.ipynb").read_text() == "my work"
    assert (tmp_path / "05_top_k.ipynb").read_bytes() == (
        ROOT / "notebooks/05_top_k.ipynb"
    ).read_bytes()
    assert "Kept your 04_temperature.ipynb" in capsys.readouterr().out


def test_start_explains_a_folder_that_is_a_file(tmp_path, capsys):
    (tmp_path / "taken").write_text("mine")
    assert main(["start", str(tmp_path / "taken"), "--no-launch"]) == 1
    assert "taken" in capsys.readouterr().err and (tmp_path / "taken").read_text() == "mine"


@pytest.mark.slow
def test_the_wheel_carries_the_lessons_and_the_data(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path], cwd=ROOT, check=True
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    code = (
        "import decoding_lib as dl, decoding_lib.course.cli as cli; print(dl.__file__); "
        "dl.load_toy('dream'); cli.main(['start', '--no-launch'])"
    )
    installed = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    output = subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path, env=installed, text=True
    )
    assert output.startswith(str(tmp_path / "site"))
    for pattern in ["*.ipynb", "zh/*.ipynb"]:
        assert len(list((tmp_path / "decoding-lessons").glob(pattern))) == 13
