"""DINOv2 as transformers runs it, which our graph is held to."""

from pathlib import Path

import torch
import transformers
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from fcr_cli.models.dinov2 import KEPT_BLOCKS, MEAN, PATCH, SPREAD, WIDTH


class Backbone(torch.nn.Module):
    def __init__(self, file: Path) -> None:
        super().__init__()
        # The published settings, where they differ from the library's defaults.
        config = transformers.Dinov2Config(
            hidden_size=WIDTH, num_attention_heads=6, image_size=518, patch_size=PATCH
        )
        self.model = transformers.Dinov2Model.from_pretrained(
            None, config=config, state_dict=load_file(file), dtype=torch.float32
        ).eval()
        self.register_buffer("mean", torch.from_numpy(MEAN)[:, None, None])
        self.register_buffer("spread", torch.from_numpy(SPREAD)[:, None, None])

    @torch.no_grad()
    def forward(self, images: Tensor, grid: tuple[int, int]) -> Tensor:
        """(N, rows, columns, blocks, `WIDTH`) from (N, H, W, 3) bytes."""
        size = [PATCH * each for each in grid]
        planes = functional.interpolate(images.permute(0, 3, 1, 2).float(), size, mode="bicubic")
        pixels = (planes.clamp(0, 255) - self.mean) / self.spread
        states = self.model(pixels, output_hidden_states=True).hidden_states
        kept = [self.model.layernorm(states[block][:, 1:]) for block in KEPT_BLOCKS]
        return torch.stack(kept, 2).unflatten(1, grid)
