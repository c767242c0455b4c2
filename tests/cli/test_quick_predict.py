"""A small file is predicted without torch, and gets what a large one would."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from builders import claims, mixed_frame
from voten import VotenRegressor
from voten.workflows import quick_predict


@pytest.mark.parametrize("kind", ["classes", "threshold", "exposure", "offset"])
def test_both_ways_write_the_same(voten, monkeypatch, mixed_run, credit_model, kind):
    frame, run, options = mixed_frame(30, seed=1), mixed_run.path, ["--keep", "label"]
    frame.loc[0, "colour"] = "unheard of"
    if kind == "threshold":
        frame = pd.DataFrame({"debt": [1, 9, None], "income": 3, "age": [-7, 30, 99], "region": "north"})
        frame, run, options = frame.assign(noise=0, branch="A"), credit_model.save("run"), ["--threshold", 0.1]
    if kind in ("exposure", "offset"):
        frame, options = claims(200)[0], []
        chosen = {"objective": "poisson", "exposure": "years"} if kind == "exposure" else {}
        y = frame.pop("count") + (kind == "offset") * 1e9
        run = VotenRegressor(hidden=[2], epochs=2, **chosen).fit(frame, y).save("run")
    frame.to_csv("rows.csv", index=False)
    said = voten("predict", run, "--input", "rows.csv", "--output", "quick.csv", *options).err.replace("quick", "full")
    monkeypatch.setattr(quick_predict, "MOST_BYTES", 0)
    assert voten("predict", run, "--input", "rows.csv", "--output", "full.csv", *options).err == said
    pd.testing.assert_frame_equal(pd.read_csv("quick.csv"), pd.read_csv("full.csv"), rtol=0, atol=1e-5)


def test_it_imports_neither_torch_nor_numba(mixed_run):
    mixed_frame(10).to_csv("rows.csv", index=False)
    words = ["predict", mixed_run.path, "--input", "rows.csv", "--output", "out.csv"]
    command = [sys.executable, "-X", "importtime", "-c", "from voten.cli.main import main; main()", *words]
    timings = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in timings.splitlines()}
    assert imported & {"pandas", "torch", "numba", "hydra", "matplotlib"} == {"pandas"}
    assert len(Path("out.csv").read_text().splitlines()) == 11
