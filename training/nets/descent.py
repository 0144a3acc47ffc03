"""The steps of a network's training, on a GPU if there is one, with a checkpoint."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from fcr_cli.files.safety.writing import write_whole
from training.nets.muon import Muon
from training.nets.networks import Layer

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
_SAVE_EVERY, WARM_UP = 250, 50  # steps
_FALLING_SHARE = 0.8  # of the steps


def usual_pace(step: int, steps: int) -> float:
    """It warms up, holds, and then falls to nothing."""
    return min(1, (step + 1) / WARM_UP, (1 - step / steps) / _FALLING_SHARE)


class Descent:
    def __init__(
        self, net: torch.nn.Module, rate: float, decay: float, file: Path, start: Path | None = None
    ) -> None:
        """It goes on from the checkpoint `file`; before there is one, from the end of `start`."""
        torch.set_flush_denormal(True)  # far-apart embeddings give many, and they are slow
        self._net, self._file, self.done = net.to(DEVICE), file, 0
        matrices = [m.weight for m in net.modules() if isinstance(m, Layer) and m.norm is not None]
        others = [p for p in net.parameters() if not any(p is matrix for matrix in matrices)]
        self._optimisers = [
            Muon(matrices, lr=rate, weight_decay=decay),
            torch.optim.AdamW(others, lr=rate / 3, weight_decay=0.01, fused=True),
        ]
        if source := file if file.exists() else start:
            saved = torch.load(source, DEVICE)
            net.load_state_dict(saved["net"])
            for optimiser, state in zip(self._optimisers, saved["optimisers"]):
                optimiser.load_state_dict(state)
            self.done = saved["done"] if source == file else 0

    def steps(self, count: int) -> Iterator[int]:
        """Those of `count` that are left."""
        title = f"{self._file.parent.name} {self._file.stem}"
        for step in tqdm(range(self.done, count), title, disable=None):
            yield step
            self.done = step + 1
            if self.done % _SAVE_EVERY == 0 or self.done == count:
                self._save()

    def take(self, loss: torch.Tensor, pace: float) -> None:
        """One step down `loss`, at `pace` times the full rate."""
        self._net.zero_grad()
        loss.backward()
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * pace
            optimiser.step()

    @staticmethod
    def placed(array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(DEVICE)

    def _save(self) -> None:
        states = [each.state_dict() for each in self._optimisers]
        saved = {"net": self._net.state_dict(), "optimisers": states, "done": self.done}
        torch.save(saved, content := io.BytesIO())
        write_whole({self._file: content.getvalue()})
