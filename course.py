"""From a fresh clone: install into .venv if need be, then run a command.

python course.py start      open the lessons (or any other decoding-course command)
python course.py test       run the tests (any further arguments go to pytest)
"""

import os
import platform
import signal
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def machine_without_torch() -> str:
    """What to use instead, on a machine for which PyPI has no torch that is new enough."""
    system, machine = platform.system(), platform.machine().lower()
    if system == "Darwin" and machine == "x86_64":
        return (
            "an Intel Mac. If this is an Apple-silicon Mac, install a Python for arm64. "
            "Otherwise use Colab, or a Linux container"
        )
    if system == "Windows" and machine == "arm64" and sysconfig.get_platform() != "win-amd64":
        return "Windows on ARM. Use Linux under WSL, or Colab"
    return "a 32-bit Python. Install a 64-bit one, or use Colab" if sys.maxsize < 2**32 else ""


def install(extras: str) -> None:
    """Skipped while pyproject.toml is unchanged, so that later starts need no network."""
    project = bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()  # the install points at ROOT
    stamp = VENV / f"installed{extras}"
    if stamp.exists() and stamp.read_bytes() == project:
        return
    has_torch = any(VENV.glob("[Ll]ib/**/site-packages/torch"))
    if (advice := machine_without_torch()) and not has_torch:
        sys.exit(f"pip has no recent torch for {advice}: see docs/setup.md.")
    print("Installing into .venv. This takes a few minutes, once.", flush=True)
    if not PYTHON.with_name("pip" + PYTHON.suffix).exists():
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    if subprocess.call([PYTHON, "-m", "pip", "install", "--editable", f".{extras}"], cwd=ROOT):
        sys.exit(
            "The installation failed: see pip's message above, and docs/troubleshooting.md."
        )
    stamp.write_bytes(project)


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"The course needs Python 3.11 or newer. This is {sys.version.split()[0]}.")
    arguments = sys.argv[1:]
    if arguments[:1] in ([], ["-h"], ["--help"]):
        print(__doc__)
        return
    if arguments[0] == "test":
        install("[dev]")
        os.chdir(ROOT)
        command = [
            str(PYTHON),
            "-m",
            "pytest",
            "--nbval",
            "--nbval-current-env",
            *arguments[1:],
        ]
    else:
        install("")
        command = [str(PYTHON), "-m", "decoding_lib", *arguments]
    if os.name == "nt":  # there, exec would hand the terminal back while the command still runs
        child = subprocess.Popen(command)
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the child
        sys.exit(child.wait())
    os.execv(PYTHON, command)


if __name__ == "__main__":
    main()
