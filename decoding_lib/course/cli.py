"""The `decoding-course` command."""

import argparse
import filecmp
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote

import decoding_lib as dl
from decoding_lib.course.folder import last_worked_on, prepare
from decoding_lib.course.saving import copy_whole
from decoding_lib.language import tr

SETTINGS = Path(__file__).with_name("jupyter")  # for this server alone
MODELS = [
    "openai-community/gpt2",
    "HuggingFaceTB/SmolLM2-135M",
    "distilbert/distilgpt2",  # lesson 10
    "HuggingFaceTB/SmolLM2-135M-Instruct",  # lessons 11 and 14
    "google-t5/t5-small",  # lessons 03 and 14
]


def start(options: argparse.Namespace, jupyter_options: list[str]) -> int:
    folder = options.folder.expanduser().resolve()
    dl.set_language("zh" if last_worked_on(folder, options.lang).startswith("zh/") else "en")
    for line in prepare(folder):
        print(line, flush=True)
    if options.no_launch:
        return 0
    lesson = last_worked_on(folder, options.lang)  # again, as an upgrade may have found work
    configs = [str(SETTINGS), os.environ.get("JUPYTER_CONFIG_PATH")]
    if lesson.startswith("zh/") and find_spec("jupyterlab_language_pack_zh_CN"):
        configs.append(str(SETTINGS / "zh"))
    os.environ["JUPYTER_CONFIG_PATH"] = os.pathsep.join(filter(None, configs))
    jupyter_options += ["--allow-root"] * options.allow_root
    if shared := os.environ.get("DECODING_MODEL_FOLDER"):  # kernels run in other directories
        os.environ["DECODING_MODEL_FOLDER"] = str(Path(shared).expanduser().resolve())
    place = [
        f"--ServerApp.root_dir={folder}",
        f"--LabApp.default_url=/lab/tree/{quote(lesson)}",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *place, *jupyter_options]
    ) as lab:
        while lab.poll() is None:
            try:
                lab.wait()
            except KeyboardInterrupt:
                continue  # JupyterLab got the same Ctrl+C, and asks before it shuts down
    return lab.returncode


def download(options: argparse.Namespace) -> int:
    from decoding_lib.models.files import locate, wanted_files

    chosen = os.environ.get("DECODING_MODEL")
    names = options.models or ([chosen] if chosen else MODELS)
    if options.to and any(Path(name).expanduser().is_dir() for name in names):
        raise ValueError(
            tr("--to takes hub names. A model that is already a folder can be copied as it is.")
        )
    folders = []
    for number, name in enumerate(names, 1):
        print(f"[{number}/{len(names)}] {name}", flush=True)
        folder = locate(name)
        if (
            options.to
            and (copy := options.to.expanduser().resolve() / name) != folder.resolve()
        ):
            # Plain files, not the cache's links, which a USB stick may not be able to hold.
            for file in wanted_files([path.name for path in folder.iterdir()]):
                if not ((copy / file).is_file() and filecmp.cmp(folder / file, copy / file)):
                    copy_whole(folder / file, copy / file)
            folder = copy
        folders.append(folder)

    from decoding_lib.models.loading import pick_device

    device = str(pick_device())
    (result,) = dl.generate(
        dl.load_model(folders[0], device), "I have a dream", max_new_tokens=5
    )
    text = "I have a dream" + ascii(result.text)[1:-1]
    print(tr("A test with {name}: {text}", name=names[0], text=text))
    if options.to:
        print(
            tr(
                "To use this folder on any machine, set DECODING_MODEL_FOLDER to its path there."
            )
        )
    print(tr("This machine is ready. The lessons will run on: {device}", device=device))
    return 0


def parse(arguments: list[str]) -> argparse.Namespace:
    # The language comes first, as the help is written in it.
    common = argparse.ArgumentParser(prog="decoding-course", add_help=False)
    language = common.add_argument("--lang", choices=["en", "zh"])
    dl.set_language(common.parse_known_args(arguments)[0].lang or "en")
    language.help = tr("English or Chinese (for start, the default is the edition last used)")

    parser = argparse.ArgumentParser(prog=common.prog, description=dl.__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    starting = commands.add_parser(
        "start",
        parents=[common],
        help=tr("copy or upgrade the lessons, and open the one last worked on"),
        epilog=tr("Options after -- go to JupyterLab, such as: -- --port=9000"),
    )
    starting.add_argument(
        "folder",
        nargs="?",
        type=Path,
        default=Path("decoding-lessons"),
        help=tr("default: decoding-lessons"),
    )
    starting.add_argument("--no-launch", action="store_true", help=tr("only copy or upgrade"))
    starting.add_argument("--allow-root", action="store_true", help=tr("as in a container"))
    fetching = commands.add_parser(
        "download", parents=[common], help=tr("fetch the models, and test this machine")
    )
    fetching.add_argument(
        "models", nargs="*", help=tr("hub names (default: the course's five, 1.7 GB)")
    )
    fetching.add_argument(
        "--to", type=Path, metavar="FOLDER", help=tr("also copy them to a folder")
    )
    return parser.parse_args(arguments)


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    split = arguments.index("--") if "--" in arguments else len(arguments)
    options = parse(arguments[:split])
    try:
        return (
            start(options, arguments[split + 1 :])
            if options.command == "start"
            else download(options)
        )
    except (ValueError, OSError) as error:
        print(f"decoding-course: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\n" + tr("Stopped. Run the same command again to carry on."), file=sys.stderr)
        return 130
