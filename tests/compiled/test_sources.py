"""Kernels are compiled anew when any of their source changes."""

import importlib
import sys
from pathlib import Path

import numba
import pytest

import voten
from voten.compiled import sources

KERNEL = """
from voten.compiled.jit import kernel
from voten.near import (
    STEP,
)

@kernel()
def step():
    return STEP
"""


@pytest.fixture
def run_anew(monkeypatch, tmp_path):
    """Runs a kernel as a new process would, whose constant comes from far.py by way of near.py."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "compiled"))
    monkeypatch.setattr(sources, "PACKAGE", tmp_path)
    monkeypatch.setattr("voten.__path__", [str(tmp_path)])
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    Path("kernels.py").write_text(KERNEL)
    Path("near.py").write_text("from voten import far\nSTEP = 2 * far.HALF\n")

    def run():
        for remembering in (sources.source_digest, sources._text, sources._imports):
            remembering.cache_clear()
        try:
            kernel = importlib.import_module("voten.kernels").step
            return kernel(), bool(kernel.stats.cache_hits)
        finally:
            for name in ("kernels", "near", "far"):
                del sys.modules[f"voten.{name}"], vars(voten)[name]

    return run


def test_a_constant_two_imports_away_compiles_a_kernel_anew_and_an_unrelated_file_does_not(run_anew):
    Path("far.py").write_text("HALF = 1")
    assert run_anew() == (2, False)
    Path("other.py").write_text("HALF = 5")
    assert run_anew() == (2, True)
    Path("far.py").write_text("HALF = 4")
    assert run_anew() == (8, False)


def test_a_kernels_sources_hold_its_helpers_and_not_the_whole_package():
    found = sources.sources(sources.PACKAGE / "voting/kernels/placing.py")
    assert {sources.PACKAGE / x for x in ("additive/axes.py", "compiled/vectors.py", "compiled/threads.py")} <= found
    assert not any("workflows" in path.parts for path in found)
