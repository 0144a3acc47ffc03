"""The views of the scenes. DINOv2's cost more than several steps, so they are kept on disk."""

import io
from pathlib import Path

import numpy as np

from fcr_cli.files.safety.writing import write_whole
from fcr_cli.methods.tree.settings import TreeSettings
from fcr_cli.selection.view import View, look
from training.cutting.scenes import Scene, Scenes

_IN_BYTES = ("edges", "embeddings", "tokens")


class Store:
    """It starts again after `count` scenes. Without a count, each is new and none is kept."""

    def __init__(
        self, scenes: Scenes, settings: TreeSettings, folder: Path, count: int | None
    ) -> None:
        self._scenes, self._settings, self._folder, self.count = scenes, settings, folder, count

    def __getitem__(self, number: int) -> tuple[Scene, View]:
        if self.count is None:
            scene = self._scenes[number]
            return scene, look(scene.image, self._settings)
        with np.load(self.kept(number % self.count)) as file:
            arrays = {name: file[name] for name in View._fields}
            arrays |= {name: arrays[name] * file[f"{name}_units"] for name in _IN_BYTES}
            scene = Scene(arrays["rgb"], file["objects"], file.get("subject"), file["coarse"])
        return scene, View(**arrays)

    def kept(self, number: int) -> Path:
        file = self._folder / f"{number}.npz"
        if not file.exists():
            scene = self._scenes[number]
            arrays = look(scene.image, self._settings)._asdict()
            for name in _IN_BYTES:
                units = np.abs(arrays[name]).max(axis=(0, 1)) / 127 + np.float32(1e-9)
                arrays[name] = np.rint(arrays[name] / units).astype(np.int8)
                arrays[f"{name}_units"] = units
            arrays |= {"objects": scene.objects, "coarse": scene.is_coarse}
            arrays |= {} if scene.subject is None else {"subject": scene.subject}
            arrays["pieces"] = arrays["pieces"].astype(np.int16)
            np.savez(content := io.BytesIO(), **arrays)
            write_whole({file: content.getvalue()})
        return file
