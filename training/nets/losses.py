"""How far a network's boundaries and embeddings are from what people drew."""

import torch
from torch import Tensor
from torch.nn import functional

from fcr_cli.methods.tree.method import EMBEDDING_STEP
from training.examples import OBJECTS
from training.nets.batches import Batch

_POINT_SHARE, _MOST_POINTS = 1 / 8, 640  # of a crop's embeddings; every pair of those teaches
_BOUNDARY_WEIGHT = 3.0  # against other pixels, since boundaries are rare
_COARSE, _EXACT = 0.5, 1.3  # the weights of COCO's polygons, and of the other outlines
_EMBEDDING_WEIGHT = 0.7
_NEAR = 4  # in steps of the embedding; farther pairs count for less and less


def losses(odds: Tensor, embeddings: Tensor, batch: Batch) -> Tensor:
    """That of the boundaries and that of the embeddings, each in its crop's own style."""
    own = (torch.arange(len(odds), device=odds.device), batch.styles)
    pairs = _EMBEDDING_WEIGHT * _embedding_loss(embeddings[own].float(), batch)
    return torch.stack([_edge_loss(odds[own].float(), batch), pairs])


def _edge_loss(odds: Tensor, batch: Batch) -> Tensor:
    humans = batch.humans
    on_border = torch.zeros_like(humans, dtype=torch.bool)
    across, down = humans[..., 1:] != humans[..., :-1], humans[:, :, 1:] != humans[:, :, :-1]
    on_border[..., 1:] |= across
    on_border[..., :-1] |= across
    on_border[:, :, 1:] |= down
    on_border[:, :, :-1] |= down
    shares = (on_border * batch.votes[..., None, None]).sum(1)
    trust = torch.where(batch.styles == OBJECTS, _COARSE, _EXACT)[:, None, None]
    counted = (on_border[:, 0] | (humans[:, 0] > 0)) * trust
    weights = counted * (1 + (_BOUNDARY_WEIGHT - 1) * shares)
    wanted = _BOUNDARY_WEIGHT * shares / (1 + (_BOUNDARY_WEIGHT - 1) * shares)
    return functional.binary_cross_entropy_with_logits(odds, wanted, weights)


def _embedding_loss(vectors: Tensor, batch: Batch) -> Tensor:
    """Two pixels a squared distance d apart share a region with probability exp(-d)."""
    side = vectors.shape[1]
    count = min(int(_POINT_SHARE * side**2), _MOST_POINTS)
    points = torch.randperm(side**2, device=vectors.device)[:count]
    y, x = points // side, points % side
    nearness = 1 / (torch.hypot((y - y[:, None]).float(), (x - x[:, None]).float()) + _NEAR)
    rows, columns = (EMBEDDING_STEP * each + torch.randint_like(each, 1, 3) for each in (y, x))
    labels = batch.humans[:, :, rows, columns]
    apart = ((labels[..., None] != labels[:, :, None]) * batch.votes[..., None, None]).sum(1)
    is_labelled = labels[:, 0] > 0
    weights = nearness * (is_labelled[:, None] & is_labelled[..., None])
    chosen = vectors[:, y, x]
    squares = chosen.square().sum(2)
    gaps = (squares[:, None] + squares[..., None] - 2 * chosen @ chosen.mT).clamp(min=0) + 0.01
    costs = (1 - apart) * gaps - apart * torch.log(1 - torch.exp(-gaps))
    return (costs * weights).sum() / (nearness.sum() * len(vectors))
