"""Groups of like tokens, which attention can look at in place of their members."""

from typing import NamedTuple

import numpy as np

from fcr_cli.kernels.jit import kernel
from fcr_cli.kernels.simd import LANES, load, store
from fcr_cli.models.products import packed, product, quantised

_KEPT_PER_ROUND = 0.73  # joining fewer at a time finds better partners


class Groups(NamedTuple):
    of_token: np.ndarray
    sizes: np.ndarray

    @classmethod
    def single(cls, count: int) -> "Groups":
        return cls(np.arange(count), np.ones(count, np.float32))

    def means(self, tokens: np.ndarray) -> np.ndarray:
        if len(self.sizes) == len(tokens):  # each is its own group
            return tokens
        means = np.zeros((len(self.sizes), tokens.shape[1]), np.float32)
        _add_shares(tokens, self.of_token, 1 / self.sizes, means)
        return means

    def pooled(self, tokens: np.ndarray, wanted: int) -> "Groups":
        """Joined until `wanted` are left, as in token merging (Bolya and others, 2023)."""
        while (count := len(self.sizes)) > wanted:
            joins = count - max(wanted, int(count * _KEPT_PER_ROUND))
            of_token = _matched(self.means(tokens), joins)[self.of_token]
            self = Groups(of_token, np.bincount(of_token).astype(np.float32))
        return self


def _matched(means: np.ndarray, joins: int) -> np.ndarray:
    """Each row's new number. Odd rows join the closest even one, best first, and row 0 stays."""
    units = means / np.sqrt(np.einsum("nc,nc->n", means, means))[:, None]
    odd, even = units[1::2], units[2::2]
    panels = packed(np.pad(even, ((0, -len(even) % LANES), (0, 0))))
    cosines = product(quantised(odd), panels)[:, : len(even)]
    joining = np.argsort(-cosines.max(1), kind="stable")[:joins]
    stays = np.ones(len(means), bool)
    stays[1 + 2 * joining] = False
    numbers = np.cumsum(stays) - 1
    numbers[1 + 2 * joining] = numbers[2 + 2 * cosines[joining].argmax(1)]
    return numbers


@kernel
def _add_shares(
    tokens: np.ndarray, of_token: np.ndarray, shares: np.ndarray, means: np.ndarray
) -> None:
    length = tokens.shape[1]
    for token in range(len(tokens)):
        group = of_token[token]
        for at in range(0, length, LANES):
            share = load(tokens, token * length + at) * shares[group]
            store(means, group * length + at, load(means, group * length + at) + share)
