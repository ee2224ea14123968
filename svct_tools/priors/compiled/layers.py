"""The functions of layers.c as differentiable operations on tensors (B, C, H, W)."""

import ctypes
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

CHANNELS = range(16, 1025, 16)


@cache
def _library() -> Any:
    spec = find_spec("svct_tools.priors.compiled._layers")
    return ctypes.CDLL(spec.origin) if spec else None


def lanes() -> int:
    """The floats in a vector of the compiled layers, or 0 if they cannot run here."""
    return _library().widest_lanes() if _library() else 0


def applies(x: Tensor, outputs: int) -> bool:
    """Whether the compiled layers can take x to this many channels. If not, torch's must."""
    return (
        x.is_cpu
        and x.dtype == torch.float32
        and x.shape[1] in CHANNELS
        and outputs in CHANNELS
        and lanes() > 0
        and not torch.is_autocast_enabled("cpu")
        # A plug-in may differentiate in forward mode or by torch.func, which C cannot follow.
        and not torch._C._are_functorch_transforms_active()
        and forward_ad.unpack_dual(x).tangent is None
    )


class Convolve(torch.autograd.Function):
    """(x, weight, bias) -> the 3 x 3 convolution with zero padding."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x if weight.requires_grad else None, weight)
        return _convolve(x, weight, bias=bias)

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        dx = Convolve.apply(dy, _adjoint(weight), None) if ctx.needs_input_grad[0] else None
        return dx, *(_weight_gradients(x, dy) if x is not None else (None, None))


class ResidualBlock(torch.autograd.Function):
    """`unet.residual_block`, which is the first argument. The others are its own."""

    @staticmethod
    def forward(ctx: Any, in_torch: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
        x, modulation, first, first_bias, second, second_bias = inputs
        normalised, activated = _empty(x, x.shape[1]), _empty(x, x.shape[1])
        _call("normalise", x, x, modulation.expand(len(x), -1), normalised)
        hidden = _convolve(normalised, first, bias=first_bias, activated=activated)
        for_training = (normalised, activated) if any(ctx.needs_input_grad[3:]) else ()
        ctx.in_torch = in_torch
        ctx.save_for_backward(*inputs, hidden, *for_training)
        return _convolve(activated, second, bias=second_bias, residual=x)

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        saved = ctx.saved_tensors
        inputs, (hidden, *for_training) = saved[:6], saved[6:]
        if torch.is_grad_enabled():  # The gradient is to be differentiated in its turn.
            return None, *torch.func.vjp(ctx.in_torch, *inputs)[1](dy)
        x, modulation, first, _, second, _ = inputs
        dy = dy.contiguous(memory_format=torch.channels_last)
        dhidden = _convolve(dy, _adjoint(second), slope_at=hidden)
        dx = _convolve(dhidden, _adjoint(first))
        by_row = x.new_zeros(len(x), x.shape[2], modulation.shape[1])
        _call("normalise_backward", x, x, modulation.expand(len(x), -1), dx, dy, by_row)
        dweights: tuple[Tensor | None, ...] = (None,) * 4
        if for_training:
            normalised, activated = for_training
            dweights = *_weight_gradients(normalised, dhidden), *_weight_gradients(activated, dy)
        return None, dx, by_row.sum(1).sum_to_size(modulation.shape), *dweights


def _adjoint(weight: Tensor) -> Tensor:
    return weight.transpose(0, 1).flip(2, 3)


def _convolve(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    residual: Tensor | None = None,
    slope_at: Tensor | None = None,
    activated: Tensor | None = None,
) -> Tensor:
    """The optional arguments are those of `Finish` in layers.c."""
    y, kernel = _empty(x, len(weight)), weight.permute(2, 3, 1, 0).flatten(0, 1)
    _call("convolve", y, x, kernel, y, _scratch(y, x), bias, residual, slope_at, activated)
    return y


def _weight_gradients(x: Tensor, dy: Tensor) -> tuple[Tensor, Tensor]:
    by_thread = x.new_zeros(torch.get_num_threads(), 3, 3, x.shape[1], dy.shape[1])
    _call("kernel_gradient", dy, x, dy, by_thread, _scratch(dy, x))
    return by_thread.sum(0).permute(3, 2, 0, 1), dy.sum((0, 2, 3))


def _empty(like: Tensor, channels: int) -> Tensor:
    shape = len(like), channels, *like.shape[2:]
    return torch.empty(shape, dtype=like.dtype, memory_format=torch.channels_last)


def _scratch(y: Tensor, x: Tensor) -> Tensor:
    return x.new_empty(torch.get_num_threads(), _library().scratch_size(_shape(y, x)))


def _shape(y: Tensor, x: Tensor) -> ctypes.Array:
    count, inputs, height, width = x.shape
    threads = torch.get_num_threads()
    return (ctypes.c_int * 7)(count, height, width, inputs, y.shape[1], threads, lanes())


def _call(name: str, y: Tensor, x: Tensor, *others: Tensor | None) -> None:
    """Call a function of x and `others`, for a layer whose output has the shape of y."""
    arrays = [
        a if a is None else (a.movedim(1, -1) if a.ndim == 4 else a).contiguous()
        for a in (x, *others)
    ]
    pointers = (ctypes.c_void_p(None if a is None else a.data_ptr()) for a in arrays)
    getattr(_library(), name)(_shape(y, x), *pointers)
