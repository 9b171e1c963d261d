"""Finding and loading models. The hub here is a small server on this machine."""

import hashlib
import json
import os
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from subprocess import PIPE

import pytest
import torch

import decoding_lib as dl
from decoding_lib.models import TableModel
from decoding_lib.models.files import fault_of, wanted_files
from tests.helpers import ids_of, tiny_model, tiny_network, tiny_tokenizer

COMMIT = "a" * 40


@pytest.fixture
def folder(tmp_path):
    place = tmp_path / "tiny"
    tiny_network("llama").save_pretrained(place)
    tiny_tokenizer().save_pretrained(place)
    return place


@pytest.fixture
def mirror(folder):
    """Serves `folder` as course/tiny. Set `status` to make it refuse everything.

    It answers 429 once to each path that holds a text in `busy`, and never ends one with `stalls`.
    """

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            path = self.path.split("?")[0]
            if any(text in path for text in server.busy) and path not in server.refused:
                server.refused.add(path)
                return self.refuse(429)
            if server.status != 200 or "course/tiny" not in path:
                return self.refuse(server.status if "course/tiny" in path else 404)
            files = {file.name: file.read_bytes() for file in folder.iterdir()}
            if "/tree/" in path:
                content = [
                    {
                        "type": "file",
                        "path": n,
                        "size": len(b),
                        "oid": hashlib.sha1(b).hexdigest(),
                    }
                    for n, b in files.items()
                ]
            else:
                content = {
                    "id": "course/tiny",
                    "sha": COMMIT,
                    "siblings": [{"rfilename": name} for name in files],
                }
            body = (
                files[path.split("/")[-1]]
                if "/resolve/" in path
                else json.dumps(content).encode()
            )
            self.send_response(200)
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", hashlib.sha1(body).hexdigest())
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if self.command == "GET" and server.stalls in path:
                server.stalled.set()
                self.rfile.read()
            elif self.command == "GET":
                self.wfile.write(body)

        def refuse(self, status):
            self.send_response(status)
            self.send_header("Retry-After", "0")
            self.send_header("Content-Length", "0")
            self.end_headers()

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.requests, server.status, server.busy, server.refused = [], 200, [], set()
    server.stalls, server.stalled = "no path has this", threading.Event()
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def started(mirror, home, *arguments, **variables):
    endpoint = f"http://127.0.0.1:{mirror.server_port}"
    hub = {
        "HF_ENDPOINT": endpoint,
        "HF_HOME": str(home),
        "HF_HUB_CACHE": str(home / "hub"),
        "HF_HUB_OFFLINE": "0",
    }
    command = [sys.executable, "-m", "decoding_lib", "download", *map(str, arguments)]
    return subprocess.Popen(
        command, env=os.environ | hub | variables, stdout=PIPE, stderr=PIPE, text=True
    )


def course(*arguments, **variables):
    process = started(*arguments, **variables)
    stdout, stderr = process.communicate()
    return subprocess.CompletedProcess([], process.returncode, stdout, stderr)


@pytest.mark.slow
def test_a_mirror_then_no_network_then_a_usb_stick(mirror, folder, tmp_path):
    (folder / "modeling_evil.py").write_text("raise SystemExit")
    first = course(
        mirror,
        tmp_path / "home",
        "course/tiny",
        "--to",
        tmp_path / "stick",
        DECODING_DEVICE="cpu",
    )
    assert "ready. The lessons will run on: cpu" in first.stdout, first.stderr
    assert not any("evil" in path for path in mirror.requests)
    assert not any(path.is_symlink() for path in (tmp_path / "stick").rglob("*"))

    mirror.requests.clear()
    mirror.status = 429
    cached = course(mirror, tmp_path / "home", "course/tiny")
    from_stick = course(
        mirror, tmp_path / "empty", "course/tiny", DECODING_MODEL_FOLDER=str(tmp_path / "stick")
    )
    assert "ready" in cached.stdout and "ready" in from_stick.stdout
    assert mirror.requests == []


@pytest.mark.slow
def test_download_failures_say_what_to_do(mirror, tmp_path):
    wrong_name = course(mirror, tmp_path, "course/typo")
    assert wrong_name.returncode == 1 and "no model 'course/typo'" in wrong_name.stderr
    mirror.shutdown()
    mirror.server_close()
    offline = course(mirror, tmp_path, "course/tiny")
    assert "not on this machine" in offline.stderr and "HF_ENDPOINT" in offline.stderr
    assert "Traceback" not in wrong_name.stderr + offline.stderr


def test_a_folder_loads_as_float32_and_ignores_its_presets(folder):
    network = tiny_network("llama").to(torch.bfloat16)
    network.generation_config.update(do_sample=True, top_k=2, repetition_penalty=5.0)
    network.save_pretrained(folder)
    model = dl.load_model(folder)
    assert model.engine.pool.dtype == torch.float32
    (result,) = dl.generate(model, "c d")
    assert all(step.rank == 1 and step.kept_count == 12 for step in result.steps)
    assert dl.load_model(folder, dtype="bfloat16").logits([[2]]).dtype == torch.float32


@pytest.mark.parametrize(
    "config",
    [
        {"model_type": "bert"},
        {"model_type": "whisper", "is_encoder_decoder": True},
        {"model_type": "own"},
    ],
)
def test_other_kinds_of_model_are_refused(folder, config):
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(ValueError, match="not a model from text to text.*gpt2"):
        dl.load_model(folder)


def test_code_that_comes_with_a_model_is_never_run(folder):
    (folder / "own.py").write_text("raise SystemExit('it ran')")
    config = json.loads((folder / "config.json").read_text())
    config["auto_map"] = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    (folder / "config.json").write_text(json.dumps(config))
    assert ids_of(dl.generate(dl.load_model(folder), "c")) == ids_of(
        dl.generate(tiny_model("llama"), "c")
    )


@pytest.mark.parametrize("missing", ["config.json", "tokenizer.json", "model.safetensors"])
def test_half_a_model_is_noticed(folder, missing):
    assert not fault_of(folder)
    (folder / missing).unlink()
    with pytest.raises(ValueError, match="config.json, a tokenizer and the weights"):
        dl.load_model(folder)


def test_weights_are_fetched_in_one_format():
    files = [
        "config.json",
        "model.safetensors",
        "pytorch_model.bin",
        "pytorch_model.bin.index.json",
        "tf_model.h5",
    ]
    assert wanted_files(files) == files[:2]
    assert wanted_files(["config.json", "pytorch_model.bin"]) == [
        "config.json",
        "pytorch_model.bin",
    ]


def test_prompts_are_kept_as_typed(gpt2):
    assert gpt2.encode("") == [50256]
    for text in ["ends in a space ", "你好🔥", " , don 't\n\t"]:
        assert gpt2.decode(gpt2.encode(text)) == text
    assert [gpt2.label(i) for i in gpt2.encode("你 a\n")] == ["\\xe4\\xbd", "\\xa0", "␣a", "↵"]


def test_toy_mistakes_are_explained():
    with pytest.raises(ValueError, match="add up to 1"):
        TableModel({"a": {"b": 0.5}})
    with pytest.raises(ValueError, match="does not know 'zebra'"):
        dl.load_toy("dream").encode("zebra")
    with pytest.raises(ValueError, match="The toys are: .*dream"):
        dl.load_toy("nightmare")


@pytest.mark.slow
def test_a_busy_hub_is_waited_for_and_its_status_is_named(mirror, tmp_path):
    mirror.status = 429
    refused = course(mirror, tmp_path, "course/tiny")
    last_line = refused.stderr.splitlines()[-1]
    assert refused.returncode == 1 and "429" in last_line and "Go online" not in last_line
    mirror.status, mirror.busy = 200, ["/"]
    patient = course(mirror, tmp_path, "course/tiny")
    assert "ready" in patient.stdout and len(mirror.refused) > 4, patient.stderr


@pytest.mark.slow
def test_half_a_download_is_completed_by_the_next_load(mirror, tmp_path):
    course(mirror, tmp_path, "course/tiny")
    (lost,) = tmp_path.glob("hub/*/snapshots/*/tokenizer_config.json")
    lost.resolve().unlink(), lost.unlink()
    assert "ready" in course(mirror, tmp_path, "course/tiny").stdout and lost.is_file()


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="it sends a POSIX signal")
def test_ctrl_c_says_one_line_and_the_next_run_carries_on(mirror, tmp_path):
    mirror.stalls, arguments = "model.safetensors", ["course/tiny", "--to", tmp_path / "stick"]
    process = started(mirror, tmp_path / "home", *arguments, HF_HUB_DISABLE_PROGRESS_BARS="1")
    assert mirror.stalled.wait(120)
    process.send_signal(signal.SIGINT)
    assert (
        process.communicate(timeout=60)[1].strip()
        == "Stopped. Run the same command again to carry on."
    )

    mirror.stalls, mirror.requests = "no path has this", []
    assert "ready" in course(mirror, tmp_path / "home", *arguments).stdout
    assert not any("tokenizer" in path for path in mirror.requests)
    stick = tmp_path / "stick/course/tiny"
    (stick / "tokenizer_config.json").unlink()
    before = {file: file.stat() for file in stick.iterdir()}
    assert "ready" in course(mirror, tmp_path / "home", *arguments).stdout
    assert (stick / "tokenizer_config.json").is_file()
    assert all(
        (f.stat().st_ino, f.stat().st_mtime_ns) == (s.st_ino, s.st_mtime_ns)
        for f, s in before.items()
    )


def test_stray_files_beside_good_weights_do_not_matter(folder):
    (folder / "pytorch_model.bin.index.json").write_text('{"weight_map": {"a": "absent.bin"}}')
    for name in ["._model.safetensors.index.json", "._config.json", "._model.safetensors"]:
        (folder / name).write_bytes(b"\0\5\x16\7\xff")
    assert dl.load_model(folder).vocab_size == 12


POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"a" * 64 + b"\nsize 9\n"


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("model.safetensors", lambda data: data[:-9], "model.safetensors is cut off"),
        ("model.safetensors", lambda data: b"", "model.safetensors is cut off"),
        ("model.safetensors", lambda data: POINTER, "model.safetensors is a Git LFS pointer"),
        ("tokenizer.json", lambda data: POINTER, "tokenizer.json is a Git LFS pointer"),
        ("tokenizer.json", lambda data: data[:50], "could not be read.*cut off"),
        ("config.json", lambda data: data[:50], "could not be read.*cut off"),
    ],
)
def test_a_damaged_file_is_named(folder, name, damage, message):
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    with pytest.raises(ValueError, match=message):
        dl.load_model(folder)


def test_an_adapter_is_told_from_a_model(folder):
    (folder / "config.json").rename(folder / "adapter_config.json")
    with pytest.raises(ValueError, match="adapter. Merge"):
        dl.load_model(folder)
