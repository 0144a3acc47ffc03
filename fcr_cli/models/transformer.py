"""The forward pass of DINOv2-small (Oquab and others, 2023), on the kernels of `products`."""

from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from fcr_cli.core.threads import in_threads
from fcr_cli.models.activations import LOG2_E, exponentiate, gelu, normalised
from fcr_cli.models.pooling import Groups
from fcr_cli.models.products import BLOCK, Scaled, packed, product, quantised

f32 = np.float32
PATCH, WIDTH, HEADS, DEPTH = 14, 384, 6, 12
KEPT_BLOCKS = (3, 6, 9, 12)
# From these blocks on, attention looks at so many groups of like tokens. It hardly changes what
# the later blocks give, and ruins the earlier ones, which attend by position.
KEY_GROUPS = {7: 5 * BLOCK, 9: 4 * BLOCK, 11: 3 * BLOCK}
_USUAL_TOKENS = 552  # more tokens get more groups
_MEAN, _SPREAD = np.array([[123.675, 116.28, 103.53], [58.395, 57.12, 57.375]], f32)  # ImageNet's
_CHUNK = 276  # tokens that a thread takes at once


class _Linear(NamedTuple):
    matrix: Scaled
    bias: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray, bias: np.ndarray, gain: Any = 1) -> "_Linear":
        values, scales = packed(matrix)
        return cls(Scaled(values, scales * gain), bias * gain)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return product(quantised(rows), self.matrix, self.bias)


class _Block:
    def __init__(self, tensors: Mapping[str, np.ndarray], prefix: str) -> None:
        def pair(name: str) -> tuple[np.ndarray, np.ndarray]:
            return tensors[f"{prefix}{name}.weight"], tensors[f"{prefix}{name}.bias"]

        self.first_norm, self.second_norm = pair("norm1"), pair("norm2")
        query, *others = (pair(f"attention.attention.{name}") for name in ("query", "key", "value"))
        self.ask = _Linear.of(*query, f32(LOG2_E / (WIDTH // HEADS) ** 0.5))
        self.answer = _Linear.of(*map(np.concatenate, zip(*others)))
        gains = [tensors[f"{prefix}layer_scale{n}.lambda1"] for n in (1, 2)]
        self.join = _Linear.of(*pair("attention.output.dense"), gains[0])
        self.widen = _Linear.of(*pair("mlp.fc1"))
        self.narrow = _Linear.of(*pair("mlp.fc2"), gains[1])

    def apply(self, tokens: np.ndarray, groups: Groups, wanted: int, threads: int) -> Groups:
        """In place. No step mixes tokens across threads, so their number changes nothing."""
        chunks = [slice(first, first + _CHUNK) for first in range(0, len(tokens), _CHUNK)]
        inputs = normalised(tokens, *self.first_norm)
        groups = groups.pooled(inputs, wanted)
        count = len(groups.sizes)
        queries, answers = in_threads(
            lambda step: step(),
            [lambda: self.ask(inputs), lambda: self.answer(groups.means(inputs))],
            threads,
        )
        # Without their means the bytes are finer. That of the keys cancels in the softmax.
        means = answers.mean(0).reshape(2, HEADS, -1)
        heads = np.zeros((2, HEADS, count + -count % BLOCK, WIDTH // HEADS), f32)
        np.subtract(
            answers.reshape(count, *means.shape), means, out=heads.transpose(2, 0, 1, 3)[:count]
        )
        # A group counts for all of its tokens, and padding for none.
        priors = np.full(heads.shape[2], -1e9, f32)
        priors[:count] = np.log2(groups.sizes, dtype=float)
        gathered = queries.reshape(len(tokens), HEADS, -1)  # each takes its query's place

        def attend(head: int) -> None:
            keys, values = packed(heads[0, head]), packed(heads[1, head].T)
            for chunk in chunks:
                weights = product(quantised(gathered[chunk, head]), keys, priors)
                sums = exponentiate(weights)
                words, scales = quantised(weights)
                gathered[chunk, head] = product(
                    Scaled(words, scales / sums), values, means[1, head]
                )

        def finish(chunk: slice) -> None:
            tokens[chunk] += self.join(gathered[chunk].reshape(-1, WIDTH))
            hidden = self.widen(normalised(tokens[chunk], *self.second_norm))
            tokens[chunk] += self.narrow(gelu(hidden))

        in_threads(attend, range(HEADS), threads)
        in_threads(finish, chunks, threads)
        return groups


class Transformer:
    """`tensors` has the names of the published checkpoint."""

    def __init__(self, tensors: Mapping[str, np.ndarray]) -> None:
        name = "embeddings.patch_embeddings.projection"
        matrix = tensors[f"{name}.weight"].transpose(0, 2, 3, 1).reshape(WIDTH, -1)
        self._embed = _Linear.of(_widened(matrix), tensors[f"{name}.bias"])
        places = tensors["embeddings.position_embeddings"][0]
        self._class_token = tensors["embeddings.cls_token"][0] + places[0]
        side = round(len(places) ** 0.5)
        self._places = lru_cache(4)(partial(_resized, places[1:].reshape(side, side, WIDTH)))
        self._blocks = [_Block(tensors, f"encoder.layer.{n}.") for n in range(DEPTH)]
        self._last_norm = tensors["layernorm.weight"], tensors["layernorm.bias"]

    def tokens(
        self, image: np.ndarray, threads: int = 1, key_groups: Mapping[int, int] = KEY_GROUPS
    ) -> np.ndarray:
        """(rows, columns, `KEPT_BLOCKS`, `WIDTH`) for an RGB image of whole patches."""
        rows, columns = (extent // PATCH for extent in image.shape[:2])
        patches = ((image - _MEAN) / _SPREAD).reshape(rows, PATCH, columns, -1).swapaxes(1, 2)
        embedded = self._embed(_widened(patches.reshape(rows * columns, -1)))
        tokens = np.vstack([self._class_token, embedded + self._places(rows, columns)])
        groups, kept = Groups.single(len(tokens)), []
        for number, block in enumerate(self._blocks, 1):
            wanted = key_groups.get(number, len(tokens)) * max(len(tokens) / _USUAL_TOKENS, 1)
            groups = block.apply(tokens, groups, int(wanted), threads)
            if number in KEPT_BLOCKS:
                kept.append(normalised(tokens[1:], *self._last_norm))
        return np.stack(kept, axis=1).reshape(rows, columns, len(kept), WIDTH)


def _widened(matrix: np.ndarray) -> np.ndarray:
    return np.pad(matrix, ((0, 0), (0, -matrix.shape[1] % BLOCK)))


def _resized(places: np.ndarray, rows: int, columns: int) -> np.ndarray:
    return (
        _bicubic(_bicubic(places, rows).swapaxes(0, 1), columns).swapaxes(0, 1).reshape(-1, WIDTH)
    )


def _bicubic(values: np.ndarray, size: int) -> np.ndarray:
    """Along the first axis, with PyTorch's kernel, which no imaging library here shares."""
    places = (np.arange(size) + 0.5) * len(values) / size - 0.5
    taps = np.floor(places).astype(int) + np.arange(-1, 3)[:, None]
    gap = np.abs(taps - places)
    near, far = (1.25 * gap - 2.25) * gap * gap + 1, -0.75 * (((gap - 5) * gap + 8) * gap - 4)
    weights = np.where(gap <= 1, near, far).astype(f32)
    return (values[taps.clip(0, len(values) - 1)] * weights[..., None, None]).sum(0)
