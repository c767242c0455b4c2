"""Speed and memory of training and prediction, each beside its peer."""

import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from harness import VOTEN, fit_strong_lightgbm, fresh, load, main, timed, voten
from voten.config.composer import compose_config
from voten.fitting.models import fit_model
from voten.progress import Progress
from voten.runs.opening import open_run
from voten.training.loop import Fitting

BATCHES = (128, 256, 512, 1024, 2048, 4096)
SECONDS_A_BATCH = 3.0


def covertype():
    voten("train", "train.epochs=1", "--out", fresh("warm"))  # compiles the kernels, as only a first run must
    ours = voten("train", "dataset=CT", "device=cpu", "--out", fresh("voten"))
    data, _ = load("dataset=CT")
    test, network = data.splits["test"], open_run(ours["run"]).network
    booster, fit_seconds = timed(lambda: fit_strong_lightgbm(data))
    chances, their_predict = timed(lambda: booster.predict(test.values.numpy()))
    _, our_predict = timed(lambda: data.encoding.objective.link(network.logits(test.values)), repeats=9)
    theirs = data.encoding.objective.scores(torch.from_numpy(chances).log(), test.labels)
    return {
        "voten": ours["test"] | {"fit_seconds": ours["seconds"]["fit"], "predict_seconds": our_predict},
        "lightgbm": theirs | {"fit_seconds": fit_seconds, "predict_seconds": their_predict},
        "fit_time_ratio": ours["seconds"]["fit"] / fit_seconds,
        "predict_speed_ratio": their_predict / our_predict,
        "peak_gb": ours["peak_gb"],
    }


def engines():
    """The same structure, epochs and settings on both engines."""
    cases = {
        "CI": ["dataset=CI"],
        "CT": ["dataset=CT", "dataset.max_rows=100000", "train.epochs=15", "train.batch_size=512"],
    }
    return {name: {x: _fitted(*case, f"model.engine={x}") for x in ("table", "direct")} for name, case in cases.items()}


def _fitted(*settings):
    data, config = load(*settings)
    network, seconds = timed(lambda: fit_model(data, config).network)
    return data.encoding.objective.scores(network.logits(data.splits["test"].values), data.splits["test"].labels) | {
        "fit_seconds": seconds
    }


class Stopwatch(Progress):
    """Times whole training steps after the first two, leaves out validation, and ends training when it has enough."""

    def __init__(self):
        self.steps, self.epoch, self.last = [], None, 0.0

    def update(self, task, done, total, detail=""):
        now, epoch = time.perf_counter(), detail.partition("/")[0]
        if done > 2 and epoch == self.epoch:
            self.steps.append(now - self.last)
        self.epoch, self.last = epoch, now
        if len(self.steps) >= 4 and sum(self.steps) > SECONDS_A_BATCH:
            raise TimeoutError


def _seconds_a_step(data, config):
    whole_batches = len(data.splits["train"]) // max(BATCHES) * max(BATCHES)
    data, watch = replace(data, splits=data.splits | {"train": data.splits["train"][:whole_batches]}), Stopwatch()
    with suppress(TimeoutError):
        fit_model(data, replace(config, train=replace(config.train, epochs=1000)), Fitting(progress=watch))
    return sum(watch.steps) / len(watch.steps)


def throughput():
    results = {}
    for name in ("CT", "HG_small"):
        data, _ = load(f"dataset={name}")
        speeds = {"table": {}, "direct": {}}
        for batch in BATCHES:
            for engine, speed in speeds.items():
                config = compose_config([f"dataset={name}", f"model.engine={engine}", f"train.batch_size={batch}"])
                speed[batch] = batch / _seconds_a_step(data, replace(config, device="cpu"))
        ratio = max(speeds["table"].values()) / max(speeds["direct"].values())
        results[name] = {"rows_a_second": speeds, "ratio": ratio}
    return results


def step():
    """Whole steps on CT, from gathering the batch to the optimiser, beside a ReLU MLP's. Medians of three turns."""
    results = {}
    for model in ("voten_tuned", "voten"):
        data, config = load("dataset=CT", f"model={model}")
        ours, theirs = np.median([(_seconds_a_step(data, config), _mlp_step(data, config)) for _ in range(3)], 0)
        results[model] = {"seconds": ours, "mlp_seconds": theirs, "ratio": ours / theirs}
    return results


def _mlp_step(data, config):
    rows = data.splits["train"]
    values = (rows.values - rows.values.mean(0)) / rows.values.std(0)
    widths = [values.shape[1], *config.model.hidden, len(data.encoding.outputs)]
    mlp = nn.Sequential(*[part for sizes in pairwise(widths) for part in (nn.Linear(*sizes), nn.ReLU())][:-1])
    optimiser = torch.optim.AdamW(mlp.parameters(), fused=True)
    batches = torch.randperm(len(rows)).split(config.train.batch_size)[:-1]

    def epoch():
        for batch in batches:
            optimiser.zero_grad()
            F.cross_entropy(mlp(values.index_select(0, batch)), rows.labels[batch]).backward()
            optimiser.step()

    return timed(epoch, repeats=3)[1] / len(batches)


def startup():
    commands = {"help": [VOTEN, "--help"], "import_torch": [sys.executable, "-c", "import torch"]}
    seconds = {
        name: timed(lambda words=words: subprocess.run(words, check=True, capture_output=True), 9)[1]
        for name, words in commands.items()
    }
    return seconds | {"ratio": seconds["help"] / seconds["import_torch"]}


if __name__ == "__main__":
    main([covertype, engines, throughput, step, startup])
