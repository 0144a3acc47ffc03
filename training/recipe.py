"""`make train` and `make ablation`. Both see only the train images of BSDS300, COCO and DUTS."""

import hashlib
import io
import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import numpy as np

from fcr_cli.core.errors import FcrError
from fcr_cli.core.limits import core_count
from fcr_cli.files.hub import model_file, with_model
from fcr_cli.files.safety.records import file_digest, weights_digest
from fcr_cli.files.safety.writing import write_whole
from fcr_cli.methods.registry import METHODS
from fcr_cli.models.table import DECODERS, MATTING, SHIPPED
from fcr_cli.run.scoring.fairness import DIGEST_START, trained_on
from training import data
from training.cases import Case, saved_cases
from training.choosing import HEADER, MIXES, best, cross_validated
from training.cutting.fitting import exported_decoder, fitted_decoder
from training.cutting.scenes import Scenes, train_files
from training.cutting.store import Store
from training.examples import OBJECTS, PARTS, SUBJECTS, Example, subject_examples, train_examples
from training.matting.fitting import fitted_matting
from training.nets.export import exported
from training.nets.fitting import fitted
from training.nets.plans import DECODER_PLANS, MATTING_STEPS, PLANS, SEED
from training.rule import fit, gathered_pairs, input_groups, mixed
from training.workspace import Workspace, worker_pool

_AT_ONCE = 2  # networks in training; each takes a few GB
_MOST_WORKERS = 8  # on the rule; each takes under 1 GB
_TRIAL_CROPS = {"tree": 60, "deep": 2}  # in each stage, for each image of a trial


def train(work: Workspace) -> None:
    print(f"Training; a rerun goes on from the checkpoints in {_folder(work)}.", flush=True)
    _list_train_images(work)
    train_networks(work)
    for method in PLANS:
        finish(work, method)
    train_decoders(work)


def train_decoders(work: Workspace) -> None:
    """All that `fcr cut` adds. The decoders read the package's own networks and rules."""
    with worker_pool(_AT_ONCE) as pool:
        jobs = [pool.apply_async(train_decoder, (work, method)) for method in DECODER_PLANS]
        for job in [*jobs, pool.apply_async(train_matting, (work,))]:
            job.get()


def train_matting(work: Workspace) -> None:
    files, steps = train_files(work.subjects, work.limit), work.limit or MATTING_STEPS
    file = _folder_for(work, "matting", steps, files) / "net.pt"
    _ship(work, {MATTING: fitted_matting(files, steps, file, SEED)})


def train_decoder(work: Workspace, method: str) -> None:
    plan, settings = DECODER_PLANS[method], with_model(METHODS[method]())
    if work.limit:
        plan = plan._replace(steps=work.limit, scenes=plan.scenes and 2 * work.limit)
    files = [train_files(each, work.limit) for each in (work.subjects, work.coco)]
    causes = plan, files, weights_digest(settings.weights_file)
    folder = _folder_for(work, f"{method}-decoder", *causes)
    store = Store(Scenes(work, SEED), settings, folder / "views", plan.scenes)
    net = fitted_decoder(store, plan, folder / "decoder.pt", SEED)
    _ship(work, {DECODERS[method]: exported_decoder(net, store)})


def train_networks(work: Workspace) -> None:
    """Side by side, each after the stage that it goes on from."""
    # Not `worker_pool`, whose workers may not start the helpers that make crops for a GPU.
    with ProcessPoolExecutor(_AT_ONCE, multiprocessing.get_context("spawn")) as pool:
        for goes_on in (False, True):
            jobs = [
                pool.submit(network_file, work, method, name)
                for method, plan in PLANS.items()  # the longest first
                for name, stage in plan.stages.items()
                if bool(stage.after) == goes_on
            ]
            try:
                for job in as_completed(jobs):
                    job.result()
            except BaseException:  # or the pool would go on to the stages that wait
                for worker in multiprocessing.active_children():
                    worker.kill()
                raise


def network_file(work: Workspace, method: str, stage: str) -> Path:
    """The exported network of a stage, which is trained first if need be."""
    folder, plan = _folder(work) / method, PLANS[method]
    file = folder / f"{stage}.onnx"
    if not file.exists():
        examples = train_examples(work)
        if SUBJECTS in plan.cropping.shares:
            examples += subject_examples(work)
        if work.limit:
            cropping = plan.cropping._replace(batch=min(plan.cropping.batch, work.limit))
            steps = _TRIAL_CROPS[method] * work.limit // cropping.batch
            stages = {name: each._replace(steps=steps) for name, each in plan.stages.items()}
            plan = plan._replace(stages=stages, cropping=cropping)
        write_whole({file: exported(fitted(examples, plan, stage, folder, _model(method), SEED))})
    return file


def finish(work: Workspace, method: str) -> None:
    """Train what lies on top of a network, and put all of it into the package."""
    examples, network = train_examples(work), network_file(work, method, "all")
    with worker_pool(min(core_count(), _MOST_WORKERS)) as pool:
        cases = rule_cases(work, method, examples, pool)
        pairs = gathered_pairs(cases, pool, SEED)
        rows = cross_validated(cases, pairs, pool, SEED)
    work.save_table(f"{method}-cuts", [HEADER, *rows])
    objects, cut, *_ = best(rows)
    rule = mixed(fit(pairs, SEED), objects, cut)
    del pairs
    arrays = {f"rule_{name}": values for name, values in rule._asdict().items()}
    # So that an output's record, which has this file's digest, changes with the network too.
    arrays["network_digest"] = np.frombuffer(bytes.fromhex(file_digest(network)), np.uint8)
    np.savez(file := io.BytesIO(), allow_pickle=False, **arrays)
    weights = METHODS[method].weights_file
    assert weights
    _ship(work, {SHIPPED[method]: network.read_bytes(), weights: file.getvalue()})


def rule_cases(work: Workspace, method: str, examples: Sequence[Example], pool: Any) -> list[Case]:
    """A held-out image has the evidence of the network that never saw it."""
    settings, model = METHODS[method], _model(method)
    tasks = []
    for each in examples:
        network = network_file(work, method, "held-out" if each.is_held_out else "all")
        tasks.append((each, settings, network, model, network.parent / "cases"))
    return [case for own in pool.starmap(saved_cases, tasks) for case in own]


def ablation(work: Workspace) -> None:
    """Cross-validated scores of rules that are trained without some of their inputs."""
    examples, rows = train_examples(work), []
    for method in PLANS:
        with worker_pool(min(core_count(), _MOST_WORKERS)) as pool:
            cases = rule_cases(work, method, examples, pool)
            pairs, groups = gathered_pairs(cases, pool, SEED), input_groups(cases[0])
            for group in dict.fromkeys(["nothing", *groups]):
                unused = [i for i, each in enumerate(groups) if each == group]
                found = cross_validated(cases, pairs, pool, SEED, unused, MIXES[1:2])
                rows.append([method, group, *best(found)])
    work.save_table("ablation", [["method", "without", *HEADER], *rows])


def _list_train_images(work: Workspace) -> None:
    """So that `fcr evaluate` can say when it scores them, and a rerun that they are the same."""
    sets = {PARTS: work.bsds, OBJECTS: work.coco, SUBJECTS: work.subjects}
    digests = {
        style: [file_digest(found.photos[name]) for name in found.names("train")]
        for style, found in zip(sets, map(data.dataset, sets.values()))
    }
    # Checkpoints and cases go by the images' places in the list, which also say what is held out.
    listing, earlier = ascii([digests, PLANS]), _folder(work) / "inputs.txt"
    if earlier.exists() and earlier.read_text() != listing:
        raise FcrError(f"{_folder(work)} is of other images or plans; remove it to start again")
    write_whole({earlier: listing.encode()})
    for method, plan in PLANS.items():
        seen = (each for style in plan.cropping.shares for each in digests[style])
        np.save(file := io.BytesIO(), sorted(int(each[:DIGEST_START], 16) for each in seen))
        _ship(work, {trained_on(METHODS[method]): file.getvalue()})


def _ship(work: Workspace, contents: dict[Path, bytes]) -> None:
    """A trial must not replace what is shipped."""
    placed = {work.out / p.name if work.limit else p: content for p, content in contents.items()}
    write_whole(placed)
    for path, content in placed.items():
        print(f"{path}: {len(content) / 1000:.0f} kB")


def _folder(work: Workspace) -> Path:
    return work.out / "training"


def _folder_for(work: Workspace, name: str, *causes: Any) -> Path:
    """Checkpoints are of use only to a run with the same plan and inputs."""
    return _folder(work) / f"{name}-{hashlib.sha256(ascii(causes).encode()).hexdigest()[:8]}"


def _model(method: str) -> Path | None:
    backbone = METHODS[method].backbone
    return model_file(backbone) if backbone else None
