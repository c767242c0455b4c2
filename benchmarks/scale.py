"""Time and memory at the published sizes, on synthetic files. It needs 6 GB of disk while it runs."""

import os
import sys
import tempfile
from contextlib import contextmanager

import pandas as pd

from harness import fresh, main, measured, timed, voten
from voten.config.composer import compose_config
from voten.data.published.synthetic import synthetic_folder
from voten.progress import SILENT

BUILD = """
import json, sys, time
from pathlib import Path
from voten.data.published.tables import BUILDERS
started = time.perf_counter()
BUILDERS[sys.argv[1]](list(map(Path, sys.argv[2:])), leaky=False)
print(json.dumps({"seconds": time.perf_counter() - started}))
"""


@contextmanager
def raw_files(name, rows):
    """In a cache of their own, so that nothing is prepared yet."""
    with tempfile.TemporaryDirectory() as os.environ["VOTEN_CACHE"]:
        settings = [f"dataset={name}", "dataset.synthetic=true", f"dataset.synthetic_rows={rows}"]
        config = compose_config(settings).dataset
        yield settings, [synthetic_folder(config, SILENT) / file.name for file in config.files]


def higgs():
    """One command that prepares the file, trains `model=voten` for an epoch, and scores the test rows."""
    results = {"synthetic": True}
    for rows in (1_100_000, 11_000_000):
        with raw_files("HG", rows) as (settings, _):
            done, seconds = timed(
                lambda: voten("train", *settings, "train.epochs=1", "device=cpu", "--out", fresh("HG"))
            )
        results[rows] = {"seconds": seconds, "fit_seconds": done["seconds"]["fit"], "peak_gb": done["peak_gb"]}
    return results | {"time_per_row_ratio": results[11_000_000]["seconds"] / results[1_100_000]["seconds"] / 10}


def features():
    results = {"synthetic": True}
    for name, rows, separator in [("MR", 500_000, ","), ("RP", 478_138, " ")]:
        with raw_files(name, rows) as (_, paths):
            _, pandas_seconds = timed(lambda sep=separator: [len(pd.read_csv(path, sep=sep)) for path in paths])
            built = measured(sys.executable, "-c", BUILD, name, *paths)
        results[name] = built | {"pandas_seconds": pandas_seconds, "time_ratio": built["seconds"] / pandas_seconds}
    return results


if __name__ == "__main__":
    main([features, higgs])
