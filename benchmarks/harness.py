"""What the benchmarks share: data, the LightGBM peer, timing, and recording results."""

import json
import os
import platform
import shutil
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path

import lightgbm
import torch
from llvmlite.binding import get_host_cpu_name

from voten.config.composer import compose_config
from voten.data.preparing import prepare
from voten.data.published.tables import load_source
from voten.runs.opening import open_run

HERE = Path(__file__).parent
RUNS = HERE.parent / "outputs" / "benchmarks"
VOTEN = str(Path(sys.executable).with_name("voten"))

STRONG_LIGHTGBM = {"num_leaves": 512, "learning_rate": 0.1, "lambda_l2": 1.0}
STRONG_ROUNDS = 300
ONE_MEMBER = ["model.members=1", "train.epochs=18", "model.noise=0.003", "train.weight_decay=0.012"]  # of CT's bag


def load(*settings):
    config = compose_config(["device=cpu", *settings])
    return prepare(load_source(config.dataset), config.dataset), config


def fit_strong_lightgbm(data):
    """Fitted on the same training rows as the voting network, with its own handling of categories."""
    rows, features = data.splits["train"], data.encoding.features
    categorical = [number for number, feature in enumerate(features) if feature.kind == "categorical"]
    settings = {"objective": "multiclass", "num_class": len(data.encoding.classes), "verbose": -1, "seed": 0}
    table = lightgbm.Dataset(rows.values, rows.labels, categorical_feature=categorical)
    return lightgbm.train(settings | STRONG_LIGHTGBM | {"num_threads": torch.get_num_threads()}, table, STRONG_ROUNDS)


def timed(work, repeats=1):
    """The result, and the median seconds of `repeats` calls."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - started)
    return result, sorted(seconds)[repeats // 2]


# A child inherits its parent's peak, so a small process in between does the measuring.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def voten(*words):
    """Run the command as a user would."""
    return measured(VOTEN, *words, "--json")


def measured(*words):
    """The JSON that a program prints, with its peak memory added as `peak_gb`."""
    command = [sys.executable, "-c", MEASURE, *map(str, words)]
    output, peak = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    return json.loads(output) | {"peak_gb": int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e9}


def fresh(name):
    """A folder under outputs/benchmarks/ for a new run, in place of that benchmark's last one."""
    shutil.rmtree(RUNS / name, ignore_errors=True)
    return RUNS / name


def trained(model, seed=0):
    """The CT run that an earlier benchmark left, or a new one."""
    name = f"{model}-{seed}" if seed else model
    if not (RUNS / name / "metrics.json").exists():
        voten("train", "dataset=CT", f"model={model}", f"seed={seed}", "device=cpu", "--out", fresh(name))
    return open_run(RUNS / name)


def main(parts):
    """Run the parts named on the command line, or all, and record each in results/ as it ends."""
    by_name = {part.__name__: part for part in parts}
    path = HERE / "results" / Path(sys.argv[0]).with_suffix(".json").name
    if unknown := set(sys.argv[1:]) - set(by_name):
        sys.exit(f"Unknown part {unknown.pop()}. Choose from: {', '.join(by_name)}.")
    for name in sys.argv[1:] or by_name:
        figures = json.loads(json.dumps(by_name[name]()), parse_float=lambda text: float(f"{float(text):.5g}"))
        print(name, json.dumps(figures), flush=True)
        results = json.loads(path.read_text()) if path.exists() else {}
        machine = {"cores": os.cpu_count(), "arch": platform.machine()}
        machine |= {library: version(library) for library in ("torch", "numba", "lightgbm")}
        results |= {
            "machine": machine,
            name: figures | {"threads": torch.get_num_threads(), "cpu": get_host_cpu_name()},
        }
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(results, indent=1) + "\n")
