"""Muon (Jordan et al. 2024): momentum, made orthogonal before it is applied.

torch's own takes only matrices, not convolution kernels.
"""

from collections.abc import Iterable
from functools import reduce

import torch
from torch import Tensor

MOMENTUM = 0.95
WEIGHT_DECAY = 0.02


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Push every singular value to about 1, by the authors' quintic Newton-Schulz iteration.

    Each step multiplies x by a polynomial of x xᵀ. A kernel is nine times as wide as that square,
    so the steps are taken on the square, and applied to x once.
    """
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    x = matrix / (matrix.norm() + 1e-12)
    gram = x @ x.T
    steps: list[Tensor] = []
    for _ in range(5):
        if steps:
            gram = steps[-1] @ gram @ steps[-1]
        steps.append(torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315))
        steps[-1].diagonal().add_(3.4445)
    return reduce(torch.matmul, [*reversed(steps), x])


class Muon(torch.optim.Optimizer):
    def __init__(self, kernels: Iterable[Tensor], lr: float) -> None:
        super().__init__(kernels, {"lr": lr})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for kernel in group["params"]:
                momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
                momentum.lerp_(kernel.grad, 1 - MOMENTUM)
                update = _orthogonalised(kernel.grad.lerp(momentum, MOMENTUM).flatten(1))
                kernel.mul_(1 - group["lr"] * WEIGHT_DECAY)
                kernel.sub_(update.reshape(kernel.shape), alpha=group["lr"])
