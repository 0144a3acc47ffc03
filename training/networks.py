"""Each network's stages, and the tokens that the deep one learns from. All are kept on disk."""

import io
from functools import cache
from pathlib import Path

import numpy as np
from tqdm import tqdm

from fcr_cli.files.hub import model_file
from fcr_cli.files.safety.writing import write_whole
from fcr_cli.models import dinov2
from training import copies
from training.examples import Example, train_examples
from training.fitting import Plan, fit_network
from training.workspace import Workspace

SEED = 0
PLANS = {
    "tree": Plan(
        False,
        {"steady": 8000, "held-out": 4000, "all": 16000},
        batch=6,
        parts_share=0.4,
        rate=0.012,
    ),
    "deep": Plan(
        True, {"steady": 5500, "held-out": 3000, "all": 3000}, batch=4, parts_share=0.35, rate=0.007
    ),
}
_TRIAL_STEPS = 15  # for each image of a trial


def folder(work: Workspace) -> Path:
    (path := work.out / "training").mkdir(parents=True, exist_ok=True)
    return path


@cache
def examples(work: Workspace) -> list[Example]:
    return train_examples(work.bsds, work.coco, work.limit)


@cache
def views(work: Workspace) -> list[Example]:
    rng = np.random.default_rng(SEED)
    every = [view for each in examples(work) for view in copies.views(each, rng)]
    tokens = folder(work) / "tokens"
    return [view._replace(tokens=tokens / f"{i}.npy") for i, view in enumerate(every)]


def held_out_views(work: Workspace) -> list[Example]:
    return [view for view in views(work) if view.held_out]


def save_tokens(work: Workspace) -> None:
    model = dinov2.transformer(model_file("dinov2"))
    for view in tqdm(views(work), "tokens", disable=None):
        if view.tokens and not view.tokens.exists():
            np.save(file := io.BytesIO(), dinov2.image_tokens(view.image, model).astype(np.float16))
            write_whole({view.tokens: file.getvalue()})


def network(work: Workspace, method: str, stage: str) -> dict[str, np.ndarray]:
    """The deep network starts from the fast one, and both endings from the steady stretch."""
    plan, chosen = PLANS[method], examples(work)
    if work.limit:
        steps = _TRIAL_STEPS * work.limit
        plan = plan._replace(steps={"steady": steps, "held-out": steps // 8, "all": steps // 8})
    if plan.deep:
        chosen = [v for v in views(work) if min(dinov2.token_grid(v.image)) >= copies.TOKEN_CROP]
    before = method if stage != "steady" else "tree" if plan.deep else None
    start = folder(work) / f"{before}-steady.pt" if before else None
    return fit_network(chosen, plan, stage, start, folder(work) / f"{method}-{stage}.pt", SEED)
