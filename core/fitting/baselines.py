"""Fit the baselines, on the same splits as the voting networks."""

import time
from pathlib import Path

import torch
from torch import Tensor

from voten.baselines.boosting import Boosted
from voten.baselines.mlp import Mlp
from voten.baselines.trees import Trees, fit_trees
from voten.config.schema import BoostingConfig, Config, MlpConfig, TreesConfig
from voten.data.dataset import Dataset
from voten.data.encoding import Encoding
from voten.fitting.batches import CALIBRATION_ROWS, Target
from voten.fitting.layered import FITTED_ROWS, Fitting
from voten.metrics import row_losses, scores
from voten.progress import Progress
from voten.runs.baseline_run import BaselineRun, finish_baseline_run
from voten.runs.folder import take_sample
from voten.runs.manifest import Manifest
from voten.training.loop import choose_device, fit, seeded
from voten.voting.conversion import convert_mlp
from voten.voting.direct import DirectBasis
from voten.voting.network import ROWS_AT_ONCE, Layer, Table, VotingNetwork
from voten.voting.statistics import centre_outputs, measure_votes, rescale_outputs


def train_trees(folder: Path, manifest: Manifest, config: Config, data: Dataset, progress: Progress) -> BaselineRun:
    started, settings = time.perf_counter(), config.model
    assert isinstance(settings, TreesConfig | BoostingConfig)
    model: Trees | Boosted
    if isinstance(settings, TreesConfig):
        model = fit_trees(data, settings, config.seed, progress)
    else:
        model = Boosted.fit(data, settings, config.seed, progress)
    metrics: dict[str, object] = {"seconds": {"fit": time.perf_counter() - started}, "parameters": model.size}
    for split in ("valid", "test"):
        progress.update("Scoring", split == "test", 2)
        metrics[split] = scores(model.logits(data.splits[split].values), data.splits[split].labels)
    progress.update("Scoring", 2, 2)
    sample = {split: take_sample(rows) for split, rows in data.splits.items()}
    return finish_baseline_run(BaselineRun(folder, manifest, config, sample, metrics, [], data.encoding, model))


def fit_mlp(data: Dataset, config: Config, fitting: Fitting) -> tuple[VotingNetwork, int]:
    """The trained MLP as a voting network, and how many parameters it has."""
    assert isinstance(config.model, MlpConfig)
    rows, valid, device = data.splits["train"], data.splits["valid"], choose_device(config.device)
    levels, target = [feature.level_count for feature in data.encoding.features], Target(rows)
    basis = DirectBasis.fit(rows.spread(FITTED_ROWS).values, levels, [], "identity")
    with seeded(config.seed, 0):
        mlp = Mlp(config.model, levels, basis.centre, basis.scale, len(data.encoding.outputs)).to(device)

    def loss(batch: Tensor, done: float) -> Tensor:
        part = rows[batch]
        losses = row_losses(mlp(part.values.to(device)), target.standardised(part.labels).to(device))
        return (losses if part.weights is None else losses * part.weights.to(device)).mean()

    def validate() -> dict[str, float]:
        logits = torch.cat([mlp(part.to(device)).cpu() for part in valid.values.split(ROWS_AT_ONCE)])
        return target.validation_scores(logits * target.scale + target.centre, valid)

    fit(mlp, rows=len(rows), loss=loss, validate=validate, config=config.train, seed=config.seed, **vars(fitting))
    network = as_voting_network(mlp.cpu(), basis, data.encoding)
    rescale_outputs(network, target.scale, target.centre)
    centre_outputs(network)
    measure_votes(network, rows.spread(CALIBRATION_ROWS).values)  # all rows would take longer than training
    return network, sum(parameter.numel() for parameter in mlp.parameters())


def as_voting_network(mlp: Mlp, basis: DirectBasis, encoding: Encoding) -> VotingNetwork:
    """The MLP's conversion, with all the inputs of one feature joined into one voter."""
    first, *later = convert_mlp(mlp.layers, classes=encoding.outputs if encoding.task == "multiclass" else None).layers
    linear, slots = mlp.layers[0], []
    for own, numeric in zip(linear.get_parameter("weight").detach().T.split(mlp.sizes), mlp.numeric, strict=True):
        slots += [own[:1], own.new_zeros(2 if numeric else 1, own.shape[1]), own[1:]]  # the mean's slot, and a bias
    shares = torch.full((len(mlp.sizes), len(first.targets)), 1 / len(mlp.sizes))
    constant = linear.get_parameter("bias").detach().clone()
    joined = Layer(
        basis, Table(torch.cat(slots), shares), voters=encoding.names, targets=first.targets, constant=constant
    )
    return VotingNetwork([joined, *later]).eval()
