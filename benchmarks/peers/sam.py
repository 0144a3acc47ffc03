"""SAM 2.1 tiny (Ravi and others, 2024): its prompted masks, and its automatic ones as a map."""

import hashlib
import io
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage
from skimage import measure

from fcr_cli.files.formats.object_masks import Mask, as_objects
from fcr_cli.files.safety.writing import write_whole
from fcr_cli.methods.hierarchy.pyramid import filled

MODEL = "facebook/sam2.1-hiera-tiny"
_SIDE, _BATCH = 1024, 2  # larger batches are slower on a processor
_KEPT_ABOVE, _MOST_OVERLAP = 0.5, 0.7


@cache
def loaded_model() -> Any:
    from transformers import Sam2Model

    return Sam2Model.from_pretrained(MODEL).eval().requires_grad_(False)


def _embedded(image: np.ndarray) -> Any:
    import torch

    pixels = torch.tensor((image / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).float()
    planes = pixels.permute(2, 0, 1)[None]
    resized = torch.nn.functional.interpolate(planes, (_SIDE, _SIDE), mode="bilinear")
    return loaded_model().get_image_embeddings(resized)


class Prompted:
    """One click takes the best of three masks, and each further one builds on the last mask."""

    def __init__(self, image: np.ndarray) -> None:
        self._shape, self._embeddings, self._last = image.shape[:2], _embedded(image), None

    def select(self, inside: Sequence = (), outside: Sequence = (), box: Any = None) -> np.ndarray:
        import torch

        def placed(points: Any) -> Any:
            return torch.tensor(np.divide(points, self._shape)[:, ::-1] * _SIDE).float()

        is_one_click, prompts = len(inside) + len(outside) == 1, dict[str, Any]()
        if box is not None:
            prompts["input_boxes"] = placed(np.reshape(box, (2, 2))).reshape(1, 1, 4)
        else:
            prompts["input_points"] = placed([*inside, *outside])[None, None]
            prompts["input_labels"] = torch.tensor([[[1] * len(inside) + [0] * len(outside)]])
            prompts["input_masks"] = None if is_one_click else self._last
        result = loaded_model()(
            image_embeddings=self._embeddings, multimask_output=is_one_click, **prompts
        )
        self._last = result.pred_masks[:, :, result.iou_scores.argmax()]
        odds = torch.nn.functional.interpolate(self._last, self._shape, mode="bilinear")
        return odds[0, 0].numpy() > 0


def automatic(
    image: np.ndarray,
    store: str,
    points: int,
    least_quality: float,
    least_stability: float,
    least_area: float,
    winner: str,
) -> np.ndarray:
    """Scraps and uncovered seams go to the nearest region; large uncovered areas are regions."""
    file = Path(store, f"{hashlib.sha256(image.tobytes()).hexdigest()[:24]}-{points}.npz")
    if not file.exists():
        np.savez_compressed(content := io.BytesIO(), *_candidates(image, points))
        write_whole({file: content.getvalue()})
    packed, quality, stability = np.load(file).values()
    kept: list[np.ndarray] = []
    for i in np.argsort(-quality):
        is_good = quality[i] >= least_quality and stability[i] >= least_stability
        if is_good and all(_overlap(packed[i], each) <= _MOST_OVERLAP for each in kept):
            kept.append(packed[i])
    shape = image.shape[:2]
    masks = [np.unpackbits(each, count=image.size // 3).reshape(shape) for each in kept]
    labels = as_objects([Mask.of(each) for each in masks], shape)
    for number, mask in enumerate(sorted(masks, key=np.sum) if winner == "larger" else [], 1):
        labels[mask > 0] = number
    seams = (labels == 0) & ~ndimage.binary_opening(labels == 0, iterations=3)
    parts = measure.label(np.where(seams, 0, labels + 1), connectivity=1)
    large = (np.bincount(parts.ravel()) >= least_area * parts.size)[parts] & ~seams
    return filled(parts, large) if large.any() else parts


def _overlap(first: np.ndarray, second: np.ndarray) -> float:
    return np.bitwise_count(first & second).sum() / max(np.bitwise_count(first | second).sum(), 1)


def _candidates(image: np.ndarray, per_side: int) -> list[np.ndarray]:
    """Three masks for each point of a grid, as bits; and the model's two opinions of each."""
    import torch
    from torch.nn.functional import interpolate

    model, embeddings = loaded_model(), _embedded(image)
    steps = (torch.arange(per_side) + 0.5) * _SIDE / per_side
    found = []
    with torch.inference_mode():
        for points in torch.cartesian_prod(steps, steps).split(_BATCH):
            prompts = {
                "input_points": points[None, :, None],
                "input_labels": torch.ones(1, len(points), 1).int(),
            }
            result = model(image_embeddings=embeddings, multimask_output=True, **prompts)
            odds = (
                interpolate(result.pred_masks[0], image.shape[:2], mode="bilinear")
                .flatten(0, 1)
                .flatten(1)
            )
            quality, stability = (
                result.iou_scores.flatten(),
                (odds > 1).sum(1) / (odds > -1).sum(1).clamp(min=1),
            )
            good = (quality >= _KEPT_ABOVE) & (stability >= _KEPT_ABOVE)
            found.append(
                (np.packbits(odds[good].numpy() > 0, axis=1), quality[good], stability[good])
            )
    return [np.concatenate(each) for each in zip(*found)]
