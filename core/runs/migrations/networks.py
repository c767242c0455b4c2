"""Format 2 saved a readable model as a glass network of two layers, and a bag's bands as a layer."""

import json
from dataclasses import replace
from typing import TypeVar

import numpy as np
import safetensors.numpy

from voten.additive.effects import REACH, with_bands
from voten.additive.measuring import with_background, with_weights
from voten.additive.model import Additive
from voten.additive.saving import pack
from voten.additive.terms import Sum
from voten.integrity import MANIFEST
from voten.runs.files import BANDS, HISTOGRAMS, NETWORK, SAMPLE, WEIGHTS, Files, RunFiles
from voten.runs.portable import additive_of, read_stages

Run = TypeVar("Run", bound=RunFiles)


def migrated_network(run: Run) -> Run:
    if run.record["format_version"] != 2 or run.record["kind"] != "voting" or not run.record["finished"]:
        return run
    described = run.json(NETWORK)
    bands = _bands(run) if "bands" in described else None
    if run.json("metrics.json").get("glass"):
        return replace(run, migrated=_readable_files(run, bands))
    if not bands:
        return run
    described["bands"], arrays = pack(bands)
    return replace(run, migrated={NETWORK: json.dumps(described).encode(), BANDS: safetensors.numpy.save(arrays)})


def _bands(run: RunFiles) -> Sum:
    """The layer's targets are the bag's mean effect on each output, and then their standard errors."""
    [stage] = read_stages(run, BANDS, "bands")
    halves = [(term, np.hsplit(term.table, 2)) for term in stage.total.terms]
    curves = tuple(replace(term, table=means, band=REACH * errors) for term, (means, errors) in halves)
    return Sum(np.zeros(len(stage.outputs) // 2), curves)


def _readable_files(run: RunFiles, bands: Sum | None) -> Files:
    stages, sample = read_stages(run), run.read(SAMPLE, safetensors.numpy.load)
    rows = sample["train/values"], sample.get("train/own_weights")
    model = with_weights(with_background(additive_of(stages, run.read_encoding(dict)), *rows), *rows)
    described, arrays = pack(with_bands(model, bands) if bands else model)
    return {
        MANIFEST: json.dumps(run.record | {"readable": True}).encode(),
        NETWORK: json.dumps(described).encode(),
        WEIGHTS: safetensors.numpy.save(arrays),
        HISTOGRAMS: _histograms(run, model, stages[0].outputs),
    }


def _histograms(run: RunFiles, model: Additive, nodes: list[str]) -> bytes:
    """Those of the features, and of the nodes that are concepts."""
    arrays, concepts = run.read(HISTOGRAMS, safetensors.numpy.load), [nodes.index(x.name) for x in model.interactions]
    kept = {name: x for name, x in arrays.items() if name.startswith("nodes0/")}
    return safetensors.numpy.save(
        kept | {name: x[concepts] for name, x in arrays.items() if name.startswith("nodes1/")}
    )
