import gc
import json
import os
import runpy
import sys
from contextlib import redirect_stderr
from dataclasses import dataclass
from functools import cache

import pytest
import typer.main
from hypothesis import HealthCheck, settings
from matplotlib.figure import Figure

from awkward import awkward_runs
from builders import QUICK, loans, mixed_frame, train_frame
from voten import VotenClassifier
from voten.cli.main import main

settings.register_profile(
    "quick", max_examples=25, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")
SAVE_FIGURE = Figure.savefig


def pytest_collection_finish():
    gc.freeze()  # walking the libraries' objects again and again took a twentieth of the time


@pytest.fixture(scope="session", autouse=True)
def shortcuts():
    """Figures are drawn small and with no layout, and the command line is built once."""

    def save_sketch(figure, path, **options):
        figure.set_layout_engine(None)
        SAVE_FIGURE(figure, path, **options | {"dpi": 30})

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Figure, "savefig", save_sketch)
        patch.setattr(typer.main, "get_command", cache(typer.main.get_command))
        yield


@pytest.fixture
def finished_figures(monkeypatch):
    monkeypatch.setattr(Figure, "savefig", SAVE_FIGURE)


@pytest.fixture(scope="session")
def cache_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def isolated(request, tmp_path, cache_folder, monkeypatch):
    """Every test works offline, in a folder of its own, and sees real data only if it asks to."""
    if not request.node.get_closest_marker("real_data"):
        monkeypatch.setenv("VOTEN_DATA", str(tmp_path / "data"))
    elif "VOTEN_DATA" in os.environ:
        monkeypatch.setenv("VOTEN_DATA", os.path.abspath(os.environ["VOTEN_DATA"]))  # noqa: PTH100
    else:
        pytest.skip("set VOTEN_DATA to the folder of the published data sets")
    monkeypatch.setenv("VOTEN_OFFLINE", "1")
    monkeypatch.setenv("VOTEN_CACHE", str(cache_folder))
    monkeypatch.chdir(tmp_path)


@dataclass
class Result:
    code: int
    out: str
    err: str


class CommandLine:
    """Runs `voten ...` in this process."""

    def __init__(self, capsys):
        self.capsys = capsys

    def __call__(self, *words, code=0):
        with pytest.raises(SystemExit) as stop:
            main([str(word) for word in words])
        result = Result(stop.value.code, *self.capsys.readouterr())
        assert result.code == code, result.err
        return result

    def json(self, *words):
        return json.loads(self(*words, "--json").out)

    def refuses(self, *words):
        result = self(*words, code=2)
        assert not result.out
        return result.err


@pytest.fixture
def voten(capsys):
    return CommandLine(capsys)


@pytest.fixture
def in_process(monkeypatch):
    """Jobs run here, which spares each the import of torch."""

    def run(command, log, threads=None):
        monkeypatch.setattr(sys, "argv", command[3:])
        with log.open("w") as file, redirect_stderr(file):
            try:
                runpy.run_module(command[3], run_name="__main__")
            except SystemExit as stop:
                return stop.code
        return 0

    monkeypatch.setattr("voten.experiments.launchers.run_logged", run)


@pytest.fixture(scope="session")
def mixed_run(tmp_path_factory):
    """Three classes, two hidden layers, and columns of both kinds with awkward names."""
    return train_frame(mixed_frame(), tmp_path_factory.mktemp("runs") / "mixed [1] $x", "model.hidden=[5,4]")


@pytest.fixture(scope="session")
def credit_model():
    """A glass network for `loans`, with a special value, in which risk falls with income."""
    frame = loans()
    model = VotenClassifier(positive="bad", decreasing="income", special={"age": -7}, settings=QUICK)
    return model.fit(frame.drop(columns="status"), frame.status)


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    """Gives the folder of a run on `awkward_frame`, by name."""
    return awkward_runs(tmp_path_factory.mktemp("awkward"))
