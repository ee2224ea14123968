"""Batches follow from what a network keeps for its backward pass, and from the free memory."""

import pytest
import torch
from torch import nn

from svct_tools import Adapter, SvctError, linearise
from svct_tools.jobs import hardware, memory
from svct_tools.jobs.hardware import Hardware
from svct_tools.sampling.batching import measure_pass

SIZE, CHANNELS, LAYERS = 8, 64, 20
KEPT = 4 * CHANNELS * LAYERS * SIZE**2


class Deep(nn.Module):
    """Each layer keeps one tensor. `batches` records the size of each call."""

    def __init__(self):
        super().__init__()
        self.gains = nn.Parameter(torch.linspace(0, 1, CHANNELS * SIZE**2).view(-1, SIZE, SIZE))
        self.batches = []

    def forward(self, x, t):
        self.batches.append(len(x))
        for _ in range(LAYERS):
            x = (x * self.gains).tanh()
        return x.mean(1, keepdim=True)


@pytest.fixture(scope="module")
def prior():
    images = torch.rand(4, SIZE, SIZE, generator=torch.Generator().manual_seed(0))
    return Adapter(Deep(), SIZE, predicts="sample", noise_range=(0.1, 10)).prior(images)


def with_free(monkeypatch, free):
    monkeypatch.setattr(hardware, "free_bytes", lambda device: free)


def test_activations_are_counted_once_and_weights_not_at_all(prior):
    assert measure_pass(prior, SIZE).kept == pytest.approx(KEPT, rel=0.01)


def test_the_default_batch_fits_and_a_given_one_is_obeyed(prior, monkeypatch, capsys):
    with_free(monkeypatch, 20 * KEPT)
    batch = Hardware("cpu").batched(prior, SIZE)[1]
    assert 5 <= batch <= 10 and "Device: cpu" in capsys.readouterr().err
    assert Hardware("cpu").batched(prior, SIZE, backward=False)[1] > 2 * batch
    assert Hardware("cpu", 99).batched(prior, SIZE)[1] == 99


@pytest.mark.parametrize(("free", "together"), [(KEPT, 1), (20 * KEPT, 1000)])
def test_what_cannot_fit_is_refused_with_its_size(prior, monkeypatch, free, together):
    with_free(monkeypatch, free)
    with pytest.raises(SvctError, match=r"needs [\d.]+ GB of memory, and cpu has"):
        Hardware("cpu").batched(prior, SIZE, together)


def test_a_slab_too_large_to_keep_is_recomputed_with_the_same_gradients(prior, monkeypatch):
    with_free(monkeypatch, 20 * KEPT)
    batched, batch = Hardware("cpu", 2).batched(prior, SIZE)
    x = torch.linspace(0, 1, 15 * SIZE**2).view(-1, SIZE, SIZE)
    expected = linearise(prior, x, 0.5)[1](x)
    covariance = linearise(batched, x, 0.5)[1]
    for _ in range(2):
        prior.network.batches.clear()
        torch.testing.assert_close(covariance(x), expected)
        assert max(prior.network.batches) == batch and 5 <= sum(prior.network.batches) < len(x)


@pytest.mark.parametrize(
    ("files", "free"),
    [
        ({}, 8192),
        (
            {"self/limits": "Max address space  5000  unlimited", "self/status": "VmSize: 1 kB"},
            3976,
        ),
        (
            {"self/cgroup": "0::/job/step", "job/step/memory.max": "max", "job/memory.max": "700"}
            | {"job/memory.stat": "anon_thp 9\nanon 200\nfile 400"},
            500,
        ),
        (
            {"self/cgroup": "5:cpu:/\n4:memory:/docker/1", "memory/memory.limit_in_bytes": "300"},
            300,
        ),
    ],
)
def test_free_memory_is_the_tightest_limit(files, free, tmp_path, monkeypatch):
    for name, text in (files | {"meminfo": "MemFree: 1 kB\nMemAvailable: 8 kB"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(memory, "PROC", tmp_path)
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    assert memory.free_bytes(torch.device("cpu")) == free
