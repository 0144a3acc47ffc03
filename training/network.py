"""The network of `fcr_cli.models.unet`, with gradients."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fcr_cli.models.convolution import LARGEST_TAP
from fcr_cli.models.unet import LAYERS, TOKEN_LAYERS, LayerShape, forward


class Layer(nn.Module):
    """A convolution. The weight is a matrix, which is what the Muon optimiser works on."""

    def __init__(self, shape: LayerShape) -> None:
        super().__init__()
        self.side, fan_in = shape.side, shape.inputs * shape.side**2
        self.weight = nn.Parameter(torch.randn(shape.outputs, fan_in) / fan_in**0.5)
        self.bias = nn.Parameter(torch.zeros(shape.outputs))
        self.norm = nn.BatchNorm2d(shape.outputs, momentum=0.02) if shape.rectified else None

    def taps(self) -> Tensor:
        return self.weight.view(len(self.weight), self.side, self.side, -1)

    def forward(self, x: Tensor) -> Tensor:
        taps = self.taps().permute(0, 3, 1, 2)
        if self.norm is None:
            return functional.conv2d(x, taps, self.bias)
        return self.norm(functional.conv2d(x, taps, padding=self.side // 2)).relu_()

    def folded(self) -> tuple[np.ndarray, np.ndarray]:
        """Taps as (output, row, column, input) and the bias, with the normalisation folded in."""
        taps, bias = self.taps(), self.bias.data
        if self.norm is not None:
            gain = self.norm.weight / (self.norm.running_var + self.norm.eps).sqrt()
            taps = taps * gain[:, None, None, None]
            bias = self.norm.bias - self.norm.running_mean * gain
        return taps.detach().clamp(-LARGEST_TAP, LARGEST_TAP).numpy(), bias.detach().numpy()


class Network(nn.Module):
    def __init__(self, deep: bool) -> None:
        super().__init__()
        shapes = LAYERS | TOKEN_LAYERS if deep else LAYERS
        self.layers = nn.ModuleDict({name: Layer(shape) for name, shape in shapes.items()})
        self.layers["edge2"].bias.data.fill_(-2.0)
        if deep:  # the tokens start with little say
            self.layers["inject8"].norm.weight.data *= 0.3
            self.layers["inject4"].weight.data *= 0.1
            self.layers["embed8"].weight.data *= 0.1

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        blocks, embeddings = forward(self, *inputs)
        return functional.pixel_shuffle(blocks, 2), embeddings

    def layer(self, name: str, x: Tensor) -> Tensor:
        return self.layers[name](x)

    def pooled(self, x: Tensor) -> Tensor:
        return functional.max_pool2d(x, 2)

    def add_doubled(self, target: Tensor, coarse: Tensor) -> Tensor:
        return target + functional.interpolate(coarse, scale_factor=2.0)

    def stacked(self, *maps: Tensor) -> Tensor:
        return torch.cat(maps, 1)

    def stretched(self, x: Tensor, like: Tensor) -> Tensor:
        return functional.interpolate(x, like.shape[2:], mode="bilinear")

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            f"{name}_{part}": values.astype(np.float16)
            for name, layer in self.layers.items()
            for part, values in zip(("taps", "bias"), layer.folded())
        }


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
