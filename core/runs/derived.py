"""A run that is made from another, by pruning or by editing."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from voten.data.dataset import Rows
from voten.data.encoding import Encoding
from voten.judging.answers import scored
from voten.runs.base import TableRun
from voten.runs.manifest import Manifest, new_manifest
from voten.runs.voting_run import VotingRun
from voten.voting.glass import heard_features
from voten.voting.network import VotingNetwork

INHERITED = ("refit", "edits", "teacher", "guess", "pruning")  # metrics that stay true


def derived_manifest(parent: TableRun, command: Any, suffix: str) -> Manifest:
    own = parent.manifest
    manifest = new_manifest(parent.config, parent.encoding.task, own.fingerprint, own.rows)
    return replace(manifest, command=command, model=own.model.replace(suffix, "") + suffix, parent=str(parent.path))


def scores_on(run: TableRun, rows: Rows) -> dict[str, float]:
    return scored(run.encoding.objective, rows, rows.logits_of(run.network))


def scores_before(parent: VotingRun, splits: Mapping[str, Rows]) -> dict[str, Any]:
    """On the very rows that will score the new run."""
    before = {name: scores_on(parent, splits[name]) for name in ("valid", "test")}
    return before | {"channels": parent.network.channels}


def derived_run(
    parent: VotingRun,
    network: VotingNetwork,
    encoding: Encoding,
    splits: Mapping[str, Rows],
    metrics: dict[str, Any],
    folder: Path,
    manifest: Manifest,
) -> VotingRun:
    """Not yet written. The `splits` have only the network's features."""
    metrics = {"parameters": sum(int(layer.live[layer.basis.owner].sum()) for layer in network.layers)} | metrics
    metrics = {name: parent.metrics[name] for name in INHERITED if name in parent.metrics} | metrics
    if parent.glass:
        concepts = [{"concept": name, "features": heard} for name, heard in heard_features(network).items()]
        metrics |= {"glass": True, "concepts": concepts}
    parts = {"config": parent.config, "history": parent.history, "bands": parent.bands}
    return VotingRun.assemble(
        splits, metrics, path=folder, manifest=manifest, encoding=encoding, network=network, **parts
    )
