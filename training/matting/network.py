"""The matting network: from a picture and its `border_planes` to an alpha, not yet clipped."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fcr_cli.selection.matting.border import PLANES
from training.nets.networks import Blocks, Layer, as_pixels, halved, layers, linear, plus_doubled


class MattingNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.blocks, self.planes2 = Blocks(), nn.Conv2d(PLANES, 20, 2, stride=2, bias=False)
        self.down2 = nn.Sequential(Layer(12 + 20, 24, 1), Layer(24, 16))
        self.downs = nn.ModuleList([layers(16, 32), layers(32, 48), layers(48, 48, 48)])
        self.ups = nn.ModuleList([Layer(48, 32), Layer(32, 16)])
        self.up2, self.last2 = Layer(16, 16), Layer(16 + 32, 24, 1)
        self.shift2, self.gain2 = linear(24, 4), linear(24, 4)

    def forward(self, image: Tensor, planes: Tensor) -> Tensor:
        spare = functional.pad(planes.permute(0, 3, 1, 2), (0, 1, 0, 1), "replicate")
        inputs = torch.cat([self.blocks(image), self.planes2(spare)], 1)
        skips = [self.down2(inputs)]
        for down in self.downs:
            skips.append(down(halved(skips[-1])))
        x = skips.pop()
        for up in self.ups:
            x = up(plus_doubled(skips.pop(), x, "bilinear"))
        x = self.last2(torch.cat([self.up2(plus_doubled(skips.pop(), x, "bilinear")), inputs], 1))
        # The sampled mix has each pixel's own detail; the network says where to believe it.
        shift, gain = (as_pixels(head(x), image)[:, 0] for head in (self.shift2, self.gain2))
        return 0.5 + 0.5 * shift + (planes[..., 0] - 0.5) * 1.2 * gain.sigmoid()
