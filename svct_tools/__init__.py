"""Sparse-view CT with diffusion priors.

The names in `__all__` are the Python API. Every module below is internal, and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from svct_tools.errors import SvctError
    from svct_tools.methods.declaration import Method, Option, Tuning
    from svct_tools.methods.draw import sample_posterior
    from svct_tools.physics.geometry import Geometry
    from svct_tools.physics.projector import Projector
    from svct_tools.priors.adapters.adapter import Adapter
    from svct_tools.priors.files import load_prior
    from svct_tools.priors.prior import Denoiser, Prior
    from svct_tools.sampling.linear import linearise
    from svct_tools.sampling.measurement import Measurement
    from svct_tools.sampling.run import Run
    from svct_tools.sampling.solvers import condition, solve

__all__ = [
    "Adapter",
    "Denoiser",
    "Geometry",
    "Measurement",
    "Method",
    "Option",
    "Prior",
    "Projector",
    "Run",
    "SvctError",
    "Tuning",
    "condition",
    "linearise",
    "load_prior",
    "sample_posterior",
    "solve",
]

# Each is imported on first use, so that the command starts without torch.
_MODULES = {
    "Adapter": "priors.adapters.adapter",
    "Denoiser": "priors.prior",
    "Geometry": "physics.geometry",
    "Measurement": "sampling.measurement",
    "Method": "methods.declaration",
    "Option": "methods.declaration",
    "Prior": "priors.prior",
    "Projector": "physics.projector",
    "Run": "sampling.run",
    "SvctError": "errors",
    "Tuning": "methods.declaration",
    "condition": "sampling.solvers",
    "linearise": "sampling.linear",
    "load_prior": "priors.files",
    "sample_posterior": "methods.draw",
    "solve": "sampling.solvers",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
