"""Stand in for Colab: its package versions, each lesson alone in a folder, explorers driven.

This covers the kernel's side. Colab's own web page is not tested.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COLAB_PYTHON = "3.13"
COLAB = [  # as of August 2026
    "torch==2.11.*",
    "transformers==5.15.0",
    "ipywidgets==7.7.1",
    "ipykernel==6.17.1",
    "ipython==7.34.0",
    "matplotlib==3.10.*",
    "numpy==2.1.3",
    "pandas==2.2.3",
    "jsonschema",
]
# Run by the environment's own Python, in the lesson's folder.
RUN_LESSON = """
import sys, nbformat
from nbclient import NotebookClient
notebook = nbformat.read(sys.argv[1], 4)
pretend = "import sys, types; sys.modules['google.colab'] = types.ModuleType('google.colab')"
driver = open(sys.argv[2], encoding="utf-8").read()
notebook.cells.insert(0, nbformat.v4.new_code_cell(pretend))
notebook.cells += [nbformat.v4.new_code_cell(code) for code in (driver, "await drive_explorers()")]
NotebookClient(notebook, timeout=900, kernel_name="python3").execute()
for cell in notebook.cells:
    for output in cell.get("outputs", []):
        assert "Explorer failed" not in str(output.get("data", {}).get("text/plain"))
        if output.get("name") == "stderr":
            print("warning:", output.text)
print(notebook.cells[-1].outputs[-1].data["text/plain"], "controls")
"""


def run(*command: str | Path, cwd: Path = ROOT) -> str:
    return subprocess.run(
        command, cwd=cwd, check=True, text=True, stdout=subprocess.PIPE
    ).stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lessons", nargs="*", help="numbers, such as 03 (default: all)")
    parser.add_argument(
        "--python", default=f"python{COLAB_PYTHON}", help="default: %(default)s"
    )
    parser.add_argument("--zh", action="store_true", help="the Chinese edition")
    options = parser.parse_args()
    environment = ROOT / ".venv-colab"
    python = environment / "bin" / "python"
    pip: list[str | Path] = [python, "-m", "pip", "--quiet"]

    def versions() -> dict[str, str]:
        listed = json.loads(run(python, "-m", "pip", "list", "--format=json"))
        return {package["name"]: package["version"] for package in listed}

    run(options.python, "-m", "venv", environment)
    run(*pip, "install", *COLAB, "nbclient")
    with tempfile.TemporaryDirectory() as scratch:
        run(sys.executable, "-m", "build", "--wheel", "--outdir", scratch)
        for lesson in sorted((ROOT / "notebooks" / ("zh" * options.zh)).glob("*.ipynb")):
            if options.lessons and lesson.name[:2] not in options.lessons:
                continue
            run(
                *pip,
                "--quiet",
                "uninstall",
                "--yes",
                "decoding-course",
                "llguidance",
                "sacrebleu",
            )
            before, folder = versions(), Path(scratch) / lesson.stem
            folder.mkdir()
            for upload in [lesson, *Path(scratch).glob("*.whl")]:
                shutil.copy(upload, folder)
            started = time.monotonic()
            report = run(
                python,
                "-c",
                RUN_LESSON,
                lesson.name,
                ROOT / "tools/explorer_driver.py",
                cwd=folder,
            )
            if changed := before.items() - versions().items():
                sys.exit(f"{lesson.name} changed packages that Colab ships: {changed}")
            print(
                f"{lesson.stem}: passed in {time.monotonic() - started:.0f} s, {report.strip()}",
                flush=True,
            )
    print(
        f"All passed on {run(python, '--version').strip()}, with torch {versions()['torch']}."
    )


if __name__ == "__main__":
    main()
