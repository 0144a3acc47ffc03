"""Train the small network that gives the tree its edge map.

Its inner layers also learn which pixels share a region, through an embedding that is not shipped.
"""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from benchmarks.training.copies import CROP, Example, random_crop
from fcr_cli.methods.edges import LAYERS, network_input

BATCH, EMBEDDING = 8, 16
PAIRS = 768  # pixel pairs per crop that teach the embedding


class Layer(nn.Module):
    """A convolution. The weight is a matrix, which is what the Muon optimiser works on."""

    def __init__(self, inputs: int, outputs: int, side: int) -> None:
        super().__init__()
        self.side = side
        fan_in = inputs * side * side
        self.weight = nn.Parameter(torch.randn(outputs, fan_in) / fan_in**0.5)
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.norm = nn.BatchNorm2d(outputs) if side == 3 else None

    def taps(self) -> torch.Tensor:
        return self.weight.view(len(self.weight), self.side, self.side, -1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        taps = self.taps().permute(0, 3, 1, 2)
        if self.norm is None:
            return functional.conv2d(x, taps, self.bias)
        return self.norm(functional.conv2d(x, taps, padding=1)).relu_()

    def folded(self) -> tuple[np.ndarray, np.ndarray]:
        """Taps as (row, column, input, output) and the bias, with the normalisation folded in."""
        taps, bias = self.taps().permute(1, 2, 3, 0), self.bias.data
        if self.norm is not None:
            gain = self.norm.weight / (self.norm.running_var + self.norm.eps).sqrt()
            taps, bias = taps * gain, self.norm.bias - self.norm.running_mean * gain
        return taps.detach().numpy(), bias.detach().numpy()


class EdgeNet(nn.Module):
    """The same steps as `fcr_cli.methods.edges.predict`, with gradients."""

    def __init__(self) -> None:
        super().__init__()
        shapes = list(LAYERS.items())
        shapes.insert(list(LAYERS).index("up4") + 1, ("embedding", (32, EMBEDDING, 1)))
        self.layers = nn.ModuleDict({name: Layer(*shape) for name, shape in shapes})
        self.layers["edge"].bias.data.fill_(-2.0)

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        layer, skips = self.layers, {}
        for step in (2, 4, 8, 16):
            x = x if step == 2 else functional.max_pool2d(x, 2)
            x = skips[step] = layer[f"down{step}b"](layer[f"down{step}a"](x))
        for step in (8, 4):
            x = layer[f"up{step}"](functional.interpolate(x, scale_factor=2.0) + skips[step])
        embedding = layer["embedding"](x)
        x = functional.interpolate(layer["narrow"](x), scale_factor=2.0) + skips[2]
        return functional.pixel_shuffle(layer["edge"](layer["up2"](x)), 2)[:, 0], embedding


def _edge_loss(logits: torch.Tensor, humans: np.ndarray) -> torch.Tensor:
    on_border = np.zeros(humans.shape, bool)
    across, down = humans[..., 1:] != humans[..., :-1], humans[..., 1:, :] != humans[..., :-1, :]
    on_border[..., 1:] |= across
    on_border[..., :-1] |= across
    on_border[..., 1:, :] |= down
    on_border[..., :-1, :] |= down
    share = torch.from_numpy(on_border.mean(axis=1, dtype=np.float32))
    return functional.binary_cross_entropy_with_logits(logits, share, pos_weight=torch.tensor(3.0))


def _embedding_loss(
    embedding: torch.Tensor, humans: np.ndarray, rng: np.random.Generator
) -> torch.Tensor:
    """Two pixels a squared distance d apart share a region with probability exp(-d)."""
    side = CROP // 4
    first = rng.integers(0, side, (2, PAIRS))
    reach, angle = np.exp(rng.uniform(0.4, np.log(side), PAIRS)), rng.uniform(0, 2 * np.pi, PAIRS)
    second = np.abs(first + np.rint(reach * [np.sin(angle), np.cos(angle)]).astype(int))
    second = np.minimum(second, 2 * side - 1 - second).clip(0)
    here, there = first[0] * side + first[1], second[0] * side + second[1]
    labels = humans[..., 2::4, 2::4].reshape(BATCH, -1, side * side)
    apart = torch.from_numpy((labels[..., here] != labels[..., there]).mean(1, dtype=np.float32))
    vectors = embedding.permute(0, 2, 3, 1).reshape(BATCH, -1, EMBEDDING)
    ends = [vectors.index_select(1, torch.from_numpy(index)) for index in (here, there)]
    distance = (ends[0] - ends[1]).square().mean(2) + 0.01
    return ((1 - apart) * distance - apart * torch.log(-torch.expm1(-distance))).mean()


def train_edge_net(examples: list[Example], steps: int, seed: int) -> dict[str, np.ndarray]:
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    net = EdgeNet()
    matrices = [layer.weight for layer in net.layers.values() if layer.side == 3]
    others = [p for p in net.parameters() if not any(p is matrix for matrix in matrices)]
    optimisers = [
        torch.optim.Muon(matrices, lr=0.012, weight_decay=0.15),
        torch.optim.AdamW(others, lr=0.004, weight_decay=0.01),
    ]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(each, lambda i: min((i + 1) / 50, 1 - i / steps))
        for each in optimisers
    ]
    for _ in range(steps):
        crops = [random_crop(examples[i], rng) for i in rng.integers(len(examples), size=BATCH)]
        inputs = np.stack([network_input(image)[1:-1, 1:-1] for image, _ in crops])
        humans = np.stack([maps for _, maps in crops])
        logits, embedding = net(torch.from_numpy(inputs).permute(0, 3, 1, 2))
        loss = _edge_loss(logits, humans) + 0.5 * _embedding_loss(embedding, humans, rng)
        net.zero_grad()
        loss.backward()
        for optimiser, schedule in zip(optimisers, schedules):
            optimiser.step()
            schedule.step()
    weights = {}
    for name in LAYERS:
        weights[f"{name}_taps"], weights[f"{name}_bias"] = net.layers[name].folded()
    return {name: values.astype(np.float16) for name, values in weights.items()}
