"""Fit or train a prior, with checkpoints, and write its file."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import distributed

from svct_tools.console import is_leader, progress, say
from svct_tools.data.arrays import Array
from svct_tools.data.priors import PriorFile
from svct_tools.errors import SvctError
from svct_tools.jobs.hardware import Hardware
from svct_tools.jobs.train.checkpoint import Checkpoint
from svct_tools.jobs.train.options import Training
from svct_tools.jobs.train.staging import staged
from svct_tools.priors.augment import Augmentation
from svct_tools.priors.files import NETWORKS, load_prior, network_prior, save_prior, section
from svct_tools.priors.fitting import fit_gaussian, fit_mixture
from svct_tools.priors.gaussian import Gaussian
from svct_tools.priors.mixture import GaussianPrior
from svct_tools.priors.networks import NetworkPrior
from svct_tools.priors.prior import Prior
from svct_tools.priors.trainer import Trainer
from svct_tools.priors.training_set import TrainingSet
from svct_tools.seeds import derive_seed
from svct_tools.store.ancestors import ancestors
from svct_tools.store.claim import Claim, Displaced
from svct_tools.store.output import Output
from svct_tools.store.shard import torchrun_shard

REPORTS = 10


def make_prior(
    images: Array,
    training: Training,
    start: PriorFile | None,
    claim: Claim,
    checkpoint_seconds: float,
    hardware: Hardware,
    output: Output,
) -> None:
    path, recipe = claim.path, claim.recipe
    device, checkpoint = hardware.device(), Checkpoint(path, recipe, output)
    state = checkpoint.load()
    groups = images.attributes.get("groups")
    with staged(images, path.parent) as rows:
        everything = TrainingSet.of(
            rows, groups and np.array(groups), _augmentation(training), bool(training.noisy)
        )
        seen, held_out = everything.split() if training.arch in NETWORKS else (everything, None)
        generator = torch.Generator().manual_seed(derive_seed(training.seed, "fit"))
        if state:
            gaussian = Gaussian(**section(state, "prior.gaussian."))
        else:
            say(f"Fitting a Gaussian to {len(seen.members):,} images")
            gaussian = fit_gaussian(seen, training.rank or 0, generator)
        prior: Prior = GaussianPrior(gaussian)
        figures: dict[str, Any] = {}
        if training.components:
            prior = fit_mixture(seen, gaussian, training.components, generator)
        elif held_out is not None:
            assert training.batch_size
            say(f"Device: {hardware.description()}")
            network = _initial_network(training, gaussian, start).to(device)
            with _process_group(device, training.batch_size):
                trainer = Trainer(network, seen, training.batch_size, training.seed, bool(start))
                figures = _optimise(
                    trainer, training, held_out, checkpoint, state, checkpoint_seconds
                )
            prior = trainer.average

    def inherited(key: str) -> list[str]:
        return start.card.get(key, []) if start else []

    prior.card = {
        "id": recipe.id,
        "arch": training.arch,
        "size": gaussian.size,
        "width": training.width,
        "rank": training.rank,
        "value_range": [0, 1],
        "window": images.attributes.get("window"),
        "training_data": {
            "id": images.id,
            "images": len(seen.members),
            "groups": len(seen.patients),
            "held_out_groups": held_out.patients.tolist() if held_out else [],
        },
        "training": figures,
        "credits": list(
            dict.fromkeys([*inherited("credits"), *images.attributes.get("credits", [])])
        ),
        "recipe": recipe.as_json(),
        "history": [*inherited("history"), *images.history, str(recipe)],
    }
    if earlier := ancestors([images.link, *([start.link] if start else [])]) - {images.id}:
        prior.card["ancestors"] = sorted(earlier)
    if is_leader():
        try:
            with claim.published() as scratch:
                save_prior(prior, scratch)
        except Displaced:
            checkpoint.remove()
            raise
        checkpoint.remove()


def _augmentation(training: Training) -> Augmentation | None:
    if not training.augment:
        return None
    return Augmentation(training.rotation or 0, bool(training.rigid), training.gain or 1)


def _initial_network(
    training: Training, gaussian: Gaussian, start: PriorFile | None
) -> NetworkPrior:
    assert training.arch and training.width
    seed = derive_seed(training.seed, "weights")
    prior = network_prior(training.arch, gaussian, training.width, seed)
    if start:
        prior.network.load_state_dict(section(load_prior(start.path).state_dict(), "network."))
    return prior


@contextmanager
def _process_group(device: torch.device, batch_size: int) -> Iterator[None]:
    ranks = torchrun_shard()
    if ranks is None:
        yield
        return
    if batch_size % ranks.count:
        raise SvctError(f"--batch-size {batch_size} does not divide among {ranks.count} processes.")
    distributed.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
    try:
        yield
    finally:
        distributed.destroy_process_group()


def _optimise(
    trainer: Trainer,
    training: Training,
    held_out: TrainingSet,
    checkpoint: Checkpoint,
    state: dict[str, torch.Tensor] | None,
    checkpoint_seconds: float,
) -> dict[str, Any]:
    """Step until --steps or --minutes is used up. Returns the figures for the card."""
    began = saved = time.monotonic()
    if state:
        trainer.restore(state)
        began -= float(state["seconds"])
        say(f"Resuming from step {trainer.steps:,}")

    def share_done() -> float:
        timed = (time.monotonic() - began) / (60 * (training.minutes or math.inf))
        if training.minutes and distributed.is_initialized():
            # Processes must agree on when to stop, and their clocks do not. They do so on the
            # CPU, since reading a number from a GPU would stall it at every step.
            agreed = torch.tensor(timed)
            distributed.broadcast(agreed, 0)
            timed = float(agreed)
        return max(timed, trainer.steps / (training.steps or math.inf))

    def report() -> dict[str, Any]:
        losses = trainer.evaluate(trainer.images), trainer.evaluate(held_out)
        say("step {:,}: loss {:.4f}, and {:.4f} held out".format(trainer.steps, *losses))
        if not math.isfinite(sum(losses)):
            raise SvctError("Training diverged. Try another --seed or a larger --batch-size.")
        return {"steps": trainer.steps, "loss": losses[0], "held_out_loss": losses[1]}

    done = reported = share_done()
    with progress("train", 1, done) as advance:
        while done < 1:
            trainer.step(done)
            before, done = done, share_done()
            advance(done - before)
            if time.monotonic() - saved >= checkpoint_seconds and is_leader():
                saved = time.monotonic()
                checkpoint.save(trainer.state() | {"seconds": torch.tensor(saved - began)})
            if reported + 1 / REPORTS <= done < 1 and trainer.steps % 100 == 0:
                reported = done
                report()
    return report()
