"""Linear maps of tensors, and their gradients."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from svct_tools.errors import SvctError

LinearMap = Callable[[Tensor], Tensor]


def check_shape(tensor: Tensor, shape: tuple[int, int], what: str) -> None:
    if tensor.shape[-2:] != shape:
        raise SvctError(
            f"This geometry takes {what} of {shape[0]} x {shape[1]}, not {tuple(tensor.shape)}."
        )


class Linear(torch.autograd.Function):
    """A linear map whose gradient is its adjoint, so that autograd stores nothing."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, operator: LinearMap, adjoint: LinearMap) -> Tensor:
        ctx.maps = (adjoint, operator)
        # Half precision would swamp the 1% noise that the measurements carry.
        with torch.autocast(x.device.type, enabled=False):
            return operator(x)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return Linear.apply(gradient, *ctx.maps), None, None
