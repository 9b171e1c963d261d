"""A real JupyterLab, started by the course's own command, and a browser page on it."""

import os
import secrets
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil


@contextmanager
def jupyterlab(scratch, *options):
    """Yields (address, token)."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    token = secrets.token_hex()
    settings = scratch / "config/lab/user-settings/@jupyterlab"
    for plugin, content in {
        "notebook-extension/tracker": '{"windowingMode": "none"}',  # keep every cell in the page
        "apputils-extension/themes": '{"adaptive-theme": true}',  # follow the browser's theme
    }.items():
        file = settings / f"{plugin}.jupyterlab-settings"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content)
    variables = {"JUPYTER_TOKEN": token, "JUPYTER_CONFIG_DIR": str(scratch / "config")}
    lab_options = [
        "--no-browser",
        "--ip=127.0.0.1",
        f"--port={port}",
        "--expose-app-in-browser",
    ]
    command = [
        sys.executable,
        "-m",
        "decoding_lib",
        "start",
        str(scratch / "lessons"),
        "--allow-root",
        *options,
        "--",
        *lab_options,
    ]
    with open(scratch / "lab.log", "w") as log:
        process = subprocess.Popen(
            command,
            env=os.environ | variables,
            stdout=log,
            stderr=log,
            stdin=subprocess.DEVNULL,
        )
    try:
        while process.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}", token
    finally:
        for each in [*psutil.Process(process.pid).children(recursive=True), process]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
        process.wait()


def open_lesson(page, lab, name):
    address, token = lab
    page.goto(f"{address}/lab/tree/{name}?reset&token={token}")
    wait_for_lesson(page, name)


def wait_for_lesson(page, name):
    page.wait_for_function(
        """name => { const panel = window.jupyterapp?.shell.currentWidget;
        return panel?.context?.path === name
            && panel.sessionContext.session?.kernel?.status === 'idle' }""",
        arg=name,
        timeout=120_000,
    )


def command(page, name):
    """Run one of JupyterLab's menu commands, and wait for it to finish."""
    page.evaluate("name => window.jupyterapp.commands.execute(name).then(() => null)", name)
