"""Both trees' networks: where would people draw a boundary, and which pixels go together?

Each takes (N, H, W, 3) bytes of any size, and answers once for each style of labelling. It gives
the log odds of a boundary, (N, styles, H, W), and embeddings, (N, styles, H / 4, W / 4, length).
A number in a layer's name is its step in pixels.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fcr_cli.models.dinov2 import COMPARED_BLOCKS, KEPT_BLOCKS, WIDTH

_RARE = -2.0  # the log odds of a boundary that training starts from
_NEIGHBOURS = [(y, x) for y in range(3) for x in range(3) if (y, x) != (1, 1)]
_AFFINITY_GAIN = 8  # brings one less a cosine to about the size of the other inputs


class Layer(nn.Module):
    """A convolution. The weight is a matrix, which is what the Muon optimiser works on."""

    def __init__(self, inputs: int, outputs: int, side: int = 3, rectified: bool = True) -> None:
        super().__init__()
        self.side, fan_in = side, inputs * side**2
        self.shape = (outputs, side, side, inputs)
        self.weight = nn.Parameter(torch.randn(outputs, fan_in) / fan_in**0.5)
        self.bias = None if rectified else nn.Parameter(torch.zeros(outputs))
        self.norm = nn.BatchNorm2d(outputs, momentum=0.02) if rectified else None

    def forward(self, x: Tensor) -> Tensor:
        taps = self.weight.view(self.shape).permute(0, 3, 1, 2)
        x = functional.conv2d(x, taps, self.bias, padding=self.side // 2)
        return x if self.norm is None else self.norm(x).relu_()


def linear(inputs: int, outputs: int) -> Layer:
    return Layer(inputs, outputs, 1, rectified=False)


def layers(*widths: int) -> nn.Sequential:
    return nn.Sequential(*map(Layer, widths, widths[1:]))


class Blocks(nn.Module):
    """The lightness and two colour differences of the four pixels in each 2x2 block."""

    def __init__(self) -> None:
        super().__init__()
        opponents = torch.tensor([[1, 2, 1], [8, -8, 0], [-4, -4, 8]]) / 256
        taps = torch.einsum("pq,oc->pocq", torch.eye(4), opponents).reshape(12, 3, 2, 2)
        self.register_buffer("taps", taps, persistent=False)
        self.register_buffer("bias", torch.tensor([-2.0, 0, 0]).repeat(4), persistent=False)

    def forward(self, image: Tensor) -> Tensor:
        # The spare line completes the last blocks of an odd size, and is otherwise left over.
        planes = functional.pad(image.permute(0, 3, 1, 2).float(), (0, 1, 0, 1), "replicate")
        with torch.autocast(image.device.type, enabled=False):
            blocks = functional.conv2d(planes, self.taps, self.bias, stride=2)
        return blocks.contiguous(memory_format=torch.channels_last)


def halved(x: Tensor) -> Tensor:
    return functional.max_pool2d(x, 2, ceil_mode=True)


def plus_doubled(x: Tensor, coarse: Tensor, mode: str = "nearest") -> Tensor:
    doubled = functional.interpolate(coarse, scale_factor=2.0, mode=mode).to(x.dtype)
    return x + doubled[..., : x.shape[2], : x.shape[3]]


def as_pixels(blocks: Tensor, image: Tensor) -> Tensor:
    return functional.pixel_shuffle(blocks, 2)[..., : image.shape[1], : image.shape[2]]


def _by_style(x: Tensor, styles: int, length: int) -> Tensor:
    vectors = x.reshape(x.shape[0], styles, length, x.shape[2], x.shape[3])
    return vectors.permute(0, 1, 3, 4, 2) * length**-0.5


class QuickNetwork(nn.Module):
    """A small U-shaped network on the pixels alone."""

    styles, length = 2, 16

    def __init__(self) -> None:
        super().__init__()
        self.blocks, self.down2 = Blocks(), Layer(12, 16)
        widths = [(16, 32, 32), (32, 48, 48), (48, 64, 64), (64, 64, 64)]
        self.downs = nn.ModuleList(layers(*each) for each in widths)
        self.ups = nn.ModuleList([Layer(64, 48), Layer(48, 32), Layer(32, 32)])
        self.embed4, self.narrow4 = linear(32, self.styles * self.length), linear(32, 16)
        self.up2, self.edge2 = Layer(16, 16), linear(16, 4 * self.styles)
        nn.init.constant_(self.edge2.bias, _RARE)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        skips = [self.down2(self.blocks(image))]
        for down in self.downs:
            skips.append(down(halved(skips[-1])))
        x = skips.pop()
        for up in self.ups:
            x = up(plus_doubled(skips.pop(), x))
        fine = self.up2(plus_doubled(skips.pop(), self.narrow4(x)))
        embeddings = _by_style(self.embed4(x), self.styles, self.length)
        return as_pixels(self.edge2(fine), image), embeddings


class DeepNetwork(nn.Module):
    """A wider one, whose coarse levels are DINOv2's tokens: (N, rows, columns, blocks, width)."""

    styles, length = 3, 32

    def __init__(self, token_dropout: float = 0) -> None:
        super().__init__()
        self.blocks, self.dropout = Blocks(), nn.Dropout2d(token_dropout)
        self.down2, self.down4, self.down8 = layers(12, 32, 32), layers(32, 48, 48), Layer(48, 64)
        self.project = Layer(len(KEPT_BLOCKS) * WIDTH, 160, 1)
        self.context = Layer(160 + len(COMPARED_BLOCKS) * len(_NEIGHBOURS), 128)
        self.wide_context, self.near_context = layers(128, 128, 128), layers(128, 128, 128)
        self.join8, self.up8 = Layer(128 + 64, 96), layers(96, 96, 96)
        self.narrow8, self.up4 = linear(96, 48), layers(48, 48, 48)
        self.narrow4, self.up2 = linear(48, 32), layers(32, 32, 16)
        self.edge2 = linear(16, 4 * self.styles)
        self.embed8 = linear(96, self.styles * self.length)
        self.embed4 = linear(48, self.styles * self.length)
        nn.init.constant_(self.edge2.bias, _RARE)
        line = torch.tensor([0.25, 0.5, 0.25])
        blur = torch.outer(line, line).repeat(self.styles, 1, 1, 1)
        self.register_buffer("blur", blur, persistent=False)

    def forward(self, image: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        at2 = self.down2(self.blocks(image))
        at4 = self.down4(halved(at2))
        at8 = self.down8(halved(at4))
        projected = self.project(self.dropout(tokens.flatten(3).permute(0, 3, 1, 2)))
        context = self.context(torch.cat([projected, _affinities(tokens).to(projected.dtype)], 1))
        context = plus_doubled(context, self.wide_context(halved(context)), "bilinear")
        context = context + self.near_context(context)
        down, across = (_stretching(context, at8, image, axis) for axis in (0, 1))
        at8 = self.join8(torch.cat([down @ context @ across.T, at8], 1))
        at8 = at8 + self.up8(at8)
        at4 = self.up4(plus_doubled(at4, self.narrow8(at8), "bilinear"))
        at2 = self.up2(plus_doubled(at2, self.narrow4(at4), "bilinear"))
        # The blur hides the 2x2 blocks, whose steps would make a straight ridge ragged.
        odds = functional.pad(as_pixels(self.edge2(at2), image), (1, 1, 1, 1), "replicate")
        embeddings = plus_doubled(self.embed4(at4), self.embed8(at8), "bilinear")
        odds = functional.conv2d(odds, self.blur, groups=self.styles)
        return odds, _by_style(embeddings, self.styles, self.length)


def _affinities(tokens: Tensor) -> Tensor:
    """How unlike each of its eight neighbours a token is, in the compared blocks."""
    cosines = []
    for block in COMPARED_BLOCKS:
        units = functional.normalize(tokens[:, :, :, block], dim=3)
        around = torch.cat([units[:, :1], units, units[:, -1:]], 1)
        around = torch.cat([around[:, :, :1], around, around[:, :, -1:]], 2)
        for y, x in _NEIGHBOURS:
            beside = around[:, y : y - 2 or None, x : x - 2 or None]
            cosines.append((units * beside).sum(3))
    return _AFFINITY_GAIN * (1 - torch.stack(cosines, 1))


def _stretching(grid: Tensor, at8: Tensor, image: Tensor, axis: int) -> Tensor:
    """The matrix that interpolates a grid which covers the image to step 8, along one axis.

    The last cell at step 8 may overhang the image, so a plain resize would shift the grid.
    """
    old, new = (torch.arange(each.shape[2 + axis], device=image.device) for each in (grid, at8))
    count = old[-1].float() + 1
    places = (new + 0.5) * 8 * count / image.shape[1 + axis] - 0.5
    return (1 - (torch.minimum(places.relu(), count - 1)[:, None] - old).abs()).relu()
