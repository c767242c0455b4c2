"""Train a CNN or a recurrent network and save it as a run."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from voten.config.schema import CnnConfig, Config
from voten.data.images.dataset import TILES, ImageDataset, choose_tiles, side_by_side
from voten.errors import VotenError
from voten.figures.history import draw_history
from voten.metrics import scores
from voten.progress import Progress
from voten.runs.checkpoints import load_training, save_training
from voten.runs.folder import CHECKPOINT, PRETRAINING, start_run, take_sample, working_in
from voten.runs.image_run import ImageRun, finish_image_run, load_image_run
from voten.runs.manifest import Manifest, check_kind, new_manifest
from voten.structured.augmenting import augmented
from voten.structured.building import build_image_network
from voten.structured.network import ImageNetwork, evidence_loss, to_pixels
from voten.training.loop import State, choose_device, fit, seeded


def train(data: ImageDataset, config: Config, out: Path | None, progress: Progress) -> ImageRun:
    task = "binary" if len(data.encoding.classes) == 2 else "multiclass"
    manifest, structure, start = new_manifest(config, task, data.fingerprint, data.splits), config.structure, None
    if isinstance(structure, CnnConfig) and structure.start_from:
        parent = Path(structure.start_from).expanduser()
        manifest, start = replace(manifest, parent=str(parent.resolve())), _pretrained(parent, structure, data)
    return train_in(start_run(out, manifest, config), manifest, config, data, progress, start)


def train_in(
    folder: Path,
    manifest: Manifest,
    config: Config,
    data: ImageDataset,
    progress: Progress,
    start: ImageNetwork | None = None,
) -> ImageRun:
    """Start, or go on from the folder's checkpoints. `start` is the parent's network, if it is loaded already."""
    structure, earlier = config.structure, State()
    assert structure
    with working_in(folder, "train"):
        if isinstance(structure, CnnConfig) and (structure.name != "unrestricted" or manifest.parent):
            if manifest.parent:
                start = start or _pretrained(Path(manifest.parent), structure, data)
            else:
                free = replace(config, structure=replace(structure, name="unrestricted"))
                start, earlier = _fit(None, data, free, folder / PRETRAINING, "Pre-training", progress)
            epochs = math.ceil(config.train.finetune_share * config.train.epochs)
            finetuning = replace(config, train=replace(config.train, epochs=epochs))
            network, state = _fit(start, data, finetuning, folder / CHECKPOINT, "Fine-tuning", progress)
        else:
            network, state = _fit(None, data, config, folder / CHECKPOINT, "Training", progress)

        before = len(earlier.history)
        history = earlier.history + [epoch | {"epoch": before + epoch["epoch"]} for epoch in state.history]
        metrics = {
            **{x: scores(network.logits(data.splits[x].values), data.splits[x].labels) for x in ("valid", "test")},
            "parameters": sum(parameter.numel() for parameter in network.parameters()),
            "best_epoch": before + state.best_epoch,
            "seconds": {"fit": earlier.seconds + state.seconds},
        }
        sample = {split: take_sample(images) for split, images in data.splits.items()}
        run = ImageRun(folder, manifest, config, sample, metrics, history, data.encoding, network.cpu())
        draw_history(history, before + state.best_epoch, run.title, folder / "figures" / "history.png")
        return finish_image_run(run)


def _pretrained(folder: Path, structure: CnnConfig, data: ImageDataset) -> ImageNetwork:
    check_kind(folder, ["cnn"])
    run = load_image_run(folder)
    theirs = run.config.structure
    if not isinstance(theirs, CnnConfig) or theirs.name != "unrestricted":
        raise VotenError(f"structure.start_from needs an unrestricted run, but {folder} is {run.manifest.model}.")
    if run.manifest.fingerprint != data.fingerprint:
        raise VotenError(f"{folder} was trained on other images or another split. Give the same dataset settings.")
    if (theirs.stages, theirs.dense) != (structure.stages, structure.dense):
        raise VotenError(
            f"{folder} has other layers. Add 'structure.stages={theirs.stages}' 'structure.dense={theirs.dense}'."
        )
    return run.network


def _fit(
    start: ImageNetwork | None, data: ImageDataset, config: Config, checkpoint: Path, task: str, progress: Progress
) -> tuple[ImageNetwork, State]:
    assert config.structure
    device, valid = choose_device(config.device), data.splits["valid"]
    with seeded(config.seed, 0):
        network = build_image_network(config.structure, data.encoding).to(device)
    if start:
        network.load_state_dict(start.state_dict())
    network.constrain()
    in_bfloat16 = config.train.precision == "bfloat16" or (config.train.precision == "auto" and _has_bfloat16(device))

    def loss(batch: Tensor, done: float) -> Tensor:
        with torch.autocast(device.type, torch.bfloat16, enabled=in_bfloat16):
            logits = network(to_pixels(_training_images(data, batch, config).to(device)))
        return evidence_loss(logits, data.tiles.labels[batch].to(device)) + network.penalty()

    def validate() -> dict[str, float]:
        logits = network.logits(valid.values)
        return scores(logits, valid.labels) | {"loss": float(evidence_loss(logits, valid.labels))}

    state = fit(
        network,
        rows=len(data.tiles),
        loss=loss,
        validate=validate,
        config=config.train,
        seed=config.seed,
        # A penalty has done its work only at the end of a cycle, however good an earlier epoch's score is.
        keep_from=1.0 if start and config.train.schedule == "one_cycle" else 0.0,
        constrain=network.constrain,
        state=load_training(checkpoint),
        save=partial(save_training, checkpoint),
        progress=progress,
        task=task,
    )
    return network, state


def _training_images(data: ImageDataset, batch: Tensor, config: Config) -> Tensor:
    """With augmentation, each image is changed a little, and each mosaic is drawn anew."""
    settings = config.dataset.images
    if not (config.train.augment and settings):
        return data.splits["train"].values[batch]
    if settings.mosaic:
        batch = choose_tiles(data.tiles.labels, batch, torch.rand(len(batch), 2 + TILES, dtype=torch.float64)).flatten()
    images = augmented(data.tiles.values[batch], settings.shift, mirror=settings.mirror)
    return side_by_side(images) if settings.mosaic else images


def _has_bfloat16(device: torch.device) -> bool:
    """In hardware. Emulated, it is slower than single precision."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())
