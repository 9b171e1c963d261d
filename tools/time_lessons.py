"""Time each lesson, its peak memory and its explorer, and the library's start-up. Linux only."""

import subprocess
import sys
import time
from ast import literal_eval

import nbformat
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell

from decoding_lib.course.cli import MODELS
from decoding_lib.texts import human_passages
from tools.build_notebooks import ROOT

PEAK = "import resource; resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9"


def main() -> None:
    loads = [f"import decoding_lib as dl; dl.load_model({name!r})" for name in MODELS[:2]]
    for code in ["import decoding_lib", *loads]:
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", f"{code}; import os; os._exit(0)"], check=True)
        print(f"{code}: {time.perf_counter() - start:.1f} s")

    passages = ["".join(parts) for parts in human_passages(20)]
    prompts = [
        " ".join(passages[0].split()[:6]),
        " ".join(" ".join(passages[1:]).split()[:400]),
    ]
    print("\nExplorer times are ms to the first picture / to the last.\n")
    print(
        "| lesson | Run All, s | peak GB | 6 words | then a control | 400 words | then a control |"
    )
    print("|---" * 7 + "|")
    for path in sorted((ROOT / "notebooks").glob("*.ipynb")):
        if sys.argv[1:] and path.name[:2] not in sys.argv[1:]:
            continue
        notebook = nbformat.read(path, 4)
        driver = (ROOT / "tools/explorer_driver.py").read_text(encoding="utf-8")
        timing = [f"await time_explorer({prompt!r})" for prompt in prompts]
        notebook.cells += map(new_code_cell, [driver, "time.time()", PEAK, *timing])
        start = time.time()
        NotebookClient(notebook, timeout=900).execute()
        ended, peak, short, long = (
            literal_eval(c.outputs[-1].data["text/plain"]) for c in notebook.cells[-4:]
        )
        pairs = " | ".join(f"{t[i]} / {t[i + 1]}" for t in (short, long) for i in (0, 2))
        print(f"| {path.name[:2]} | {ended - start:.0f} | {peak:.2f} | {pairs} |", flush=True)


if __name__ == "__main__":
    main()
