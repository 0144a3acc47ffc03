"""The forward pass of DINOv2-small (Oquab and others, 2023), on the kernels of `products`."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fcr_cli.core.threads import in_threads
from fcr_cli.kernels.jit import helper, kernel, plain
from fcr_cli.kernels.simd import (
    LANES,
    bits,
    from_bits,
    larger,
    largest,
    load,
    smaller,
    splat,
    store,
    total,
    whole_vectors,
)
from fcr_cli.methods.tree.products import Scaled, packed, product, quantised, rounded

f32 = np.float32
PATCH, WIDTH, HEADS, DEPTH = 14, 384, 6, 12
KEPT_BLOCKS = (3, 6, 9, 12)
_FEWEST_TOKENS = 128
_MEAN, _SPREAD = np.array([[123.675, 116.28, 103.53], [58.395, 57.12, 57.375]], f32)  # ImageNet's
_CHUNK = 128  # tokens whose intermediate values fit the processor's cache
_CERTAIN = 32000  # a probability of 1, in 16 bits
_LOG2_E = 1.4426950409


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
        parts = [pair(f"attention.attention.{name}") for name in ("query", "key", "value")]
        self.split = _Linear.of(*map(np.concatenate, zip(*parts)))
        gains = [tensors[f"{prefix}layer_scale{n}.lambda1"] for n in (1, 2)]
        self.join = _Linear.of(*pair("attention.output.dense"), gains[0])
        self.widen = _Linear.of(*pair("mlp.fc1"))
        self.narrow = _Linear.of(*pair("mlp.fc2"), gains[1])

    def apply(self, tokens: np.ndarray, sizes: np.ndarray, threads: int) -> None:
        """In place. No step mixes tokens across threads, so their number changes nothing."""
        count = len(tokens)
        chunks = [slice(first, min(first + _CHUNK, count)) for first in range(0, count, _CHUNK)]
        heads = np.zeros((3, HEADS, whole_vectors(count), WIDTH // HEADS), f32)
        gathered = np.empty((count, HEADS, WIDTH // HEADS), f32)
        # A pooled token counts for all of its patches, and padding for none.
        priors = np.pad(np.log(sizes, dtype=float), (0, -count % LANES), constant_values=-1e9)
        priors = priors.astype(f32)

        def project(chunk: slice) -> None:
            parts = self.split(normalised(tokens[chunk], *self.first_norm))
            heads[:, :, chunk] = parts.reshape(len(parts), 3, HEADS, -1).transpose(1, 2, 0, 3)

        def attend(head: int) -> None:
            queries, keys, values = heads[:, head]
            key_panels, value_panels = packed(keys / f32(keys.shape[1] ** 0.5)), packed(values.T)
            for chunk in chunks:
                scores = product(quantised(queries[chunk]), key_panels, priors)
                gathered[chunk, head] = product(softmax(scores), value_panels)

        def finish(chunk: slice) -> None:
            tokens[chunk] += self.join(gathered[chunk].reshape(-1, WIDTH))
            hidden = self.widen(normalised(tokens[chunk], *self.second_norm))
            tokens[chunk] += self.narrow(gelu(hidden))

        in_threads(project, chunks, threads)
        in_threads(attend, range(HEADS), threads)
        in_threads(finish, chunks, threads)


class Transformer:
    """`tensors` has the names of the published checkpoint."""

    def __init__(self, tensors: Mapping[str, np.ndarray]) -> None:
        name = "embeddings.patch_embeddings.projection"
        matrix = tensors[f"{name}.weight"].transpose(0, 2, 3, 1).reshape(WIDTH, -1)
        self._embed = _Linear.of(_widened(matrix), tensors[f"{name}.bias"])
        places = tensors["embeddings.position_embeddings"][0]
        self._class_token = tensors["embeddings.cls_token"][0] + places[0]
        side = round(len(places) ** 0.5)
        self._places = places[1:].reshape(side, side, WIDTH)
        self._blocks = [_Block(tensors, f"encoder.layer.{n}.") for n in range(DEPTH)]
        self._last_norm = tensors["layernorm.weight"], tensors["layernorm.bias"]

    def tokens(
        self, image: np.ndarray, threads: int = 1, shares: Mapping[int, float] | None = None
    ) -> np.ndarray:
        """(rows, columns, `KEPT_BLOCKS`, `WIDTH`) for an RGB image of whole patches.

        After each block that `shares` names, like tokens are pooled until that share is left. It
        saves time and blurs the tokens, so only training does it.
        """
        rows, columns = (extent // PATCH for extent in image.shape[:2])
        patches = ((image - _MEAN) / _SPREAD).reshape(rows, PATCH, columns, -1).swapaxes(1, 2)
        places = _bicubic(_bicubic(self._places, rows).swapaxes(0, 1), columns).swapaxes(0, 1)
        embedded = self._embed(_widened(patches.reshape(rows * columns, -1)))
        tokens = np.vstack([self._class_token, embedded + places.reshape(-1, WIDTH)])
        # A patch follows its group's token, and keeps how it differed when it joined.
        groups, offsets = np.arange(1, len(tokens)), np.zeros_like(tokens[1:])
        sizes, kept = np.ones(len(tokens), f32), []
        for number, block in enumerate(self._blocks, 1):
            block.apply(tokens, sizes, threads)
            if number in KEPT_BLOCKS:
                kept.append(normalised(tokens[groups] + offsets, *self._last_norm))
            if shares and number in shares and len(tokens) > _FEWEST_TOKENS:
                offsets += tokens[groups]
                wanted = max(round(shares[number] * len(groups)), _FEWEST_TOKENS)
                alike = normalised(tokens, *self._blocks[number].first_norm)
                tokens, sizes, moved_to = pooled_tokens(tokens, sizes, alike, wanted)
                groups = moved_to[groups]
                offsets -= tokens[groups]
        return np.stack(kept, axis=1).reshape(rows, columns, len(kept), WIDTH)


def pooled_tokens(
    tokens: np.ndarray, sizes: np.ndarray, alike: np.ndarray, wanted: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Token merging (Bolya and others, 2023): the `wanted` tokens, their sizes, where each went.

    Odd tokens join the even one that is closest in `alike`, best first. The class token stays.
    """
    alike = alike / np.linalg.norm(alike, axis=1, keepdims=True)
    odd, even = alike[1::2], alike[2::2]
    panels = packed(np.pad(even, ((0, -len(even) % LANES), (0, 0))))
    cosines = product(quantised(odd), panels)[:, : len(even)]
    joining = np.argsort(-cosines.max(1), kind="stable")[: max(len(tokens) - wanted, 0)]
    stays = np.ones(len(tokens), bool)
    stays[1 + 2 * joining] = False
    moved_to = np.cumsum(stays) - 1
    moved_to[1 + 2 * joining] = moved_to[2 + 2 * cosines[joining].argmax(1)]
    order = np.argsort(moved_to, kind="stable")
    starts = np.searchsorted(moved_to[order], np.arange(stays.sum()))
    new_sizes = np.add.reduceat(sizes[order], starts)
    sums = np.add.reduceat((tokens * sizes[:, None])[order], starts)
    return sums / new_sizes[:, None], new_sizes, moved_to


def _widened(matrix: np.ndarray) -> np.ndarray:
    return np.pad(matrix, ((0, 0), (0, -matrix.shape[1] % LANES)))


def _bicubic(values: np.ndarray, size: int) -> np.ndarray:
    """Along the first axis, with PyTorch's kernel, which no imaging library here shares."""
    places = (np.arange(size) + 0.5) * len(values) / size - 0.5
    taps = np.floor(places).astype(int) + np.arange(-1, 3)[:, None]
    gap = np.abs(taps - places)
    near, far = (1.25 * gap - 2.25) * gap * gap + 1, -0.75 * (((gap - 5) * gap + 8) * gap - 4)
    weights = np.where(gap <= 1, near, far).astype(f32)
    return (values[taps.clip(0, len(values) - 1)] * weights[..., None, None]).sum(0)


def normalised(rows: np.ndarray, gain: np.ndarray, bias: np.ndarray) -> np.ndarray:
    result = np.empty(rows.shape, f32)
    _normalise(*map(partial(plain, dtype=f32), (rows, gain, bias)), result)
    return result


@kernel
def _normalise(rows: np.ndarray, gain: np.ndarray, bias: np.ndarray, result: np.ndarray) -> None:
    length = rows.shape[1]
    for first in range(0, rows.size, length):
        sums, squares = splat(0.0), splat(0.0)
        for at in range(first, first + length, LANES):
            sums += load(rows, at)
        mean = total(sums) / length
        for at in range(first, first + length, LANES):
            squares += (load(rows, at) - mean) * (load(rows, at) - mean)
        scale = 1 / np.sqrt(total(squares) / length + 1e-6)
        for at in range(0, length, LANES):
            value = (load(rows, first + at) - mean) * scale
            store(result, first + at, value * load(gain, at) + load(bias, at))


@helper
def _exp2(powers: Any) -> Any:
    """To four digits, and unlike the system's `exp` the same everywhere."""
    powers = smaller(larger(powers, -100.0), 100.0)
    whole = rounded(powers)
    rest = powers - (from_bits(whole) - from_bits(rounded(splat(0.0))))
    near_one = ((rest * 0.05517167 + 0.24261112) * rest + 0.69326099) * rest + 0.99992807
    return from_bits(bits(near_one) + (whole << 23))


def softmax(scores: np.ndarray) -> Scaled:
    """Of each row. `scores` is used up."""
    shares = np.empty(scores.shape, np.int16)
    _softmax(scores, shares)
    return Scaled(shares, np.full(len(scores), 1 / _CERTAIN, f32))


@kernel
def _softmax(scores: np.ndarray, shares: np.ndarray) -> None:
    length = scores.shape[1]
    for first in range(0, scores.size, length):
        peaks, sums = load(scores, first), splat(0.0)
        for at in range(first, first + length, LANES):
            peaks = larger(peaks, load(scores, at))
        peak = largest(peaks)
        for at in range(first, first + length, LANES):
            weights = _exp2((load(scores, at) - peak) * _LOG2_E)
            store(scores, at, weights)
            sums += weights
        scale = _CERTAIN / total(sums)
        for at in range(first, first + length, LANES):
            store(shares, at, rounded(load(scores, at) * scale))


def gelu(values: np.ndarray) -> np.ndarray:
    """In place, by Hendrycks and Gimpel's approximation."""
    _gelu(values)
    return values


@kernel
def _gelu(values: np.ndarray) -> None:
    for at in range(0, values.size, LANES):
        x = load(values, at)
        odds = (x * x * 0.044715 + 1.0) * x * (-1.5957691 * _LOG2_E)
        store(values, at, x / (_exp2(odds) + 1.0))
