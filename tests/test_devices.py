import pytest
import torch

import decoding_lib as dl
from decoding_lib.models.loading import pick_device
from tests.helpers import ids_of, tiny_model

GPUS = [
    pytest.param(
        "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU")
    ),
    pytest.param(
        "mps",
        marks=pytest.mark.skipif(not torch.backends.mps.is_available(), reason="no Apple GPU"),
    ),
]


@pytest.mark.parametrize(
    ("cuda", "mps", "expected"), [(1, True, "cuda"), (0, True, "mps"), (0, False, "cpu")]
)
def test_auto_prefers_cuda_then_mps(monkeypatch, cuda, mps, expected):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    monkeypatch.setattr("decoding_lib.models.loading.fault_of_device", lambda device: "")
    monkeypatch.delenv("DECODING_DEVICE", raising=False)
    assert pick_device().type == expected
    monkeypatch.setenv("DECODING_DEVICE", "cpu")
    assert pick_device().type == "cpu"


def test_a_missing_device_is_named(monkeypatch):
    monkeypatch.setenv("DECODING_DEVICE", "cuda:99")
    with pytest.raises(ValueError, match="DECODING_DEVICE.*cpu.*'cuda:99'"):
        pick_device()


@pytest.mark.parametrize("device", GPUS)
def test_a_gpu_gives_the_cpus_tokens(device):
    for kind in ["gpt2", "llama", "sliding mistral"]:
        cpu, gpu = tiny_model(kind), tiny_model(kind, device)
        sampling = {"do_sample": True, "top_p": 0.9, "seed": 0, "num_return_sequences": 8}
        for settings in [{}, {"num_beams": 4}, {"penalty_alpha": 0.6, "top_k": 4}, sampling]:
            assert ids_of(dl.generate(gpu, "c d", **settings)) == ids_of(
                dl.generate(cpu, "c d", **settings)
            )


@pytest.mark.parametrize("available", [False, True])
def test_a_gpu_that_torch_cannot_use_gives_way_to_the_cpu(available, monkeypatch, capsys):
    def ones(size, device):
        if device != "cpu":
            raise RuntimeError("CUDA error: no kernel image is available\nand much more")
        return torch.zeros(size)

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: available)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch, "ones", ones)
    monkeypatch.delenv("DECODING_DEVICE", raising=False)
    assert pick_device().type == "cpu"
    (line,) = capsys.readouterr().out.splitlines()
    assert "Running on cpu" in line and ("no kernel" if available else "driver") in line
    with pytest.raises(ValueError, match="torch cannot use cuda"):
        pick_device("cuda")
