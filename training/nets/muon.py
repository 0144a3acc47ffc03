"""The optimiser of the networks' matrices."""

from collections.abc import Callable

import torch
from torch import Tensor


class Muon(torch.optim.Optimizer):
    """Orthogonalised momentum (Jordan, 2024). PyTorch's own needs bfloat16 to be quick."""

    def __init__(self, matrices: list[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Callable | None = None) -> None:
        (group,) = self.param_groups
        for matrix in group["params"]:
            momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
            x = matrix.grad.lerp(momentum.lerp_(matrix.grad, 0.05), 0.95)
            # Whitening by the small Gram matrix costs less than iterating on the wide one.
            spreads, axes = torch.linalg.eigh(x @ x.T)
            floor = spreads[-1] * 1e-5 + 1e-30
            x = (axes / (spreads.clamp(min=0) + floor).sqrt()) @ axes.T @ x
            matrix.mul_(1 - group["lr"] * group["weight_decay"]).sub_(x, alpha=group["lr"])
