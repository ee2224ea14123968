from pathlib import Path

import numpy as np
import torch

from svct_tools import load_prior

FOLDER = Path(__file__).parents[1] / "fixtures" / "prior2"


def test_a_small_network_denoises_as_recorded(monkeypatch):
    monkeypatch.setattr("svct_tools.priors.precision.network_dtype", lambda _: torch.float32)
    with np.load(FOLDER / "expected.npz") as file:
        denoised = load_prior(FOLDER / "small.safetensors").denoise(
            torch.tensor(file["noisy"]), 0.2
        )
        np.testing.assert_allclose(denoised, file["denoised"], atol=1e-5)
