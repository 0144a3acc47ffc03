"""The decoder: from a view and its cues to the log odds that each pixel is the object's.

Its inputs are those of `fcr_cli.selection.cues.decoder_inputs`, for a batch. A number in a name
is a step in pixels. It guesses at step 12, and corrects that guess at step 4 and at each pixel.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fcr_cli.models.dinov2 import KEPT_BLOCKS, WIDTH
from fcr_cli.selection.cues import CUES
from fcr_cli.selection.view import BLOCKS, VOTING_SCALES
from training.nets.networks import Blocks, Layer, linear

_HEAD_WIDTH, _DEPTH, _TOKEN_DROPOUT = 32, 3, 0.15
_CUTS = len(VOTING_SCALES)


class _Context(nn.Module):
    """Each place looks at all the others, and then at its neighbours."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.heads = nn.BatchNorm2d(width, momentum=0.02), width // _HEAD_WIDTH
        self.queries, self.keys, self.values, self.join = (linear(width, width) for _ in range(4))
        self.near = Layer(width, width)

    def forward(self, x: Tensor) -> Tensor:
        normal = self.norm(x)
        fewer = functional.avg_pool2d(normal, 2, ceil_mode=True)
        roles = (self.queries(normal), self.keys(fewer), self.values(fewer))
        queries, keys, values = (each.flatten(2).unflatten(1, (self.heads, -1)) for each in roles)
        shares = (queries.transpose(2, 3) @ (keys * _HEAD_WIDTH**-0.5)).softmax(3)
        x = x + self.join(_last((values @ shares.transpose(2, 3)).reshape_as(x)))
        return x + self.near(x)


class Decoder(nn.Module):
    def __init__(self, styles: int, length: int, width: int, takes_tokens: bool) -> None:
        """`styles` and `length` are those of the method's network."""
        super().__init__()
        self.blocks, vectors = Blocks(), styles * length
        self.down2 = nn.Sequential(Layer(12 + styles + CUES, 16, 1), Layer(16, 16))
        self.down4 = nn.Sequential(Layer(16 + vectors + CUES, 32, 1), Layer(32, 32))
        self.down12 = Layer(32 + vectors + 2 * CUES + 1, width, 1)
        if takes_tokens:
            project = Layer(len(list(KEPT_BLOCKS)[BLOCKS]) * WIDTH, width, 1)
            self.project = nn.Sequential(nn.Dropout2d(_TOKEN_DROPOUT), project)
        self.context = nn.Sequential(*(_Context(width) for _ in range(_DEPTH)))
        self.last12 = Layer(width, width, 1)
        self.guess12, self.narrow12 = linear(width, 1), linear(width, 32)
        self.join4 = Layer(32 + 32 + CUES + 1 + _CUTS + 2 * styles, 32, 1)
        self.up4 = nn.Sequential(Layer(32, 32), Layer(32, 32))
        self.guess4, self.narrow4 = linear(32, 1), linear(32, 16)
        self.votes2 = linear(1 + _CUTS, 16)
        self.up2, self.guess2 = nn.Sequential(Layer(16, 16), Layer(16, 16)), linear(16, 4)
        for head in (self.guess12, self.guess4, self.guess2):
            nn.init.zeros_(head.weight)

    def forward(
        self,
        image: Tensor,
        edges: Tensor,
        embeddings: Tensor,
        voters: Tensor,
        cues: Tensor,
        earlier: Tensor,
        tokens: Tensor | None = None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The guesses at steps 1, 4 and 12, each as (N, rows, columns)."""
        cues2, vectors4 = _planes(cues), 4 * _planes(embeddings.flatten(3))
        edges2 = functional.avg_pool2d(_planes(edges), 2) / 4 + 1
        at2 = self.down2(_joined(self.blocks(image), edges2, cues2))
        cues4 = functional.avg_pool2d(cues2, 2)
        at4 = self.down4(_joined(functional.avg_pool2d(at2, 2), vectors4, cues4))

        pooled = [functional.avg_pool2d(each, 3) for each in (at4, vectors4, cues4)]
        at12 = self.down12(_joined(*pooled, functional.max_pool2d(cues4, 3), earlier[:, None]))
        if tokens is not None:
            at12 = at12 + self.project(_planes(tokens.flatten(3)))
        at12 = self.last12(self.context(at12))
        odds12 = 2 * self.guess12(at12)

        odds4 = _enlarged(odds12, 3)
        chance = odds4.detach().sigmoid()
        hints = _votes(chance, voters[:, :, ::2, ::2]), _side_gaps(chance, embeddings)
        up4 = self.join4(_joined(_enlarged(self.narrow12(at12), 3), at4, cues4, *hints))
        up4 = up4 + self.up4(up4)
        odds4 = odds4 + 2 * self.guess4(up4)

        votes = self.votes2(_last(_votes(_enlarged(odds4.detach(), 2).sigmoid(), voters)))
        up2 = self.up2(at2 + _enlarged(self.narrow4(up4), 2) + votes)
        odds = _enlarged(odds4, 4) + 2 * functional.pixel_shuffle(self.guess2(up2), 2)
        return odds[:, 0], odds4[:, 0], odds12[:, 0]


def _votes(chance: Tensor, voters: Tensor) -> Tensor:
    """The chance itself, and its mean over each place's region in each cut; from -2 to 2."""
    regions = voters.flatten(2)
    values = chance.flatten(2).expand_as(regions)
    sums, areas = (
        torch.zeros_like(values).scatter_add(2, regions, each).gather(2, regions)
        for each in (values, torch.ones_like(values))
    )
    return 4 * torch.cat([chance, (sums / areas).reshape_as(voters)], 1) - 2


def _side_gaps(chance: Tensor, embeddings: Tensor) -> Tensor:
    """How far each embedding lies from the object's mean, and from that of the ground near it."""
    near = functional.avg_pool2d(chance, 3)
    near = _enlarged(functional.avg_pool2d(near, 7, 1, 3), 3)
    weights = torch.cat([chance**2, (1 - chance) ** 2 * near], 1).flatten(2) + 1e-6
    vectors = embeddings.flatten(1, 2).transpose(1, 2)  # (N, styles, places, length)
    means = (weights / weights.sum(2, keepdim=True))[:, None] @ vectors
    lengths = vectors.square().sum(3)[:, :, None] + means.square().sum(3, keepdim=True)
    gaps = (lengths - 2 * means @ vectors.transpose(2, 3)).flatten(1, 2)
    return 3 * torch.exp(-gaps).reshape(len(gaps), -1, chance.shape[2], chance.shape[3]) - 1


def _planes(x: Tensor) -> Tensor:
    return x.permute(0, 3, 1, 2)


def _last(x: Tensor) -> Tensor:
    return x.contiguous(memory_format=torch.channels_last)


def _joined(*planes: Tensor) -> Tensor:
    return _planes(torch.cat([each.permute(0, 2, 3, 1) for each in planes], 3))


def _enlarged(x: Tensor, times: float) -> Tensor:
    return functional.interpolate(x, scale_factor=float(times), mode="bilinear")
