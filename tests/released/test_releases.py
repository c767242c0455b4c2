"""What was written against a release, or saved by it, still works.

Each `<commit>/` was made by that release, on synthetic tables and scikit-learn's own. Never make it again.
"""

import json
import pickle
import re
import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from released import surface
from voten.config.composer import compose_config
from voten.config.presets import options_of
from voten.config.schema import flattened
from voten.runs.opening import open_run

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/surface.json"))
PICKLES = [path for release in RELEASES for path in sorted(release.glob("*.pickle"))]
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)

# Removed on purpose. CHANGELOG.md has the upgrade step for each.
REMOVED_SETTINGS = {"model.by_size"}
REMOVED_JSON = {  # they repeated what `runs` or `results` holds
    "explain outputs/cnn": r"\.(method|values)",
    "ecd": r"\.(run|synthetic|methods.*)|(\.runs\[])?\.(ecd.*|samples|skipped)",
    "ecs": r"\.(run|synthetic|methods.*)|(\.runs\[])?\.(ecs.*|samples|skipped)",
}


def promised(release, part):
    return json.loads((release / "surface.json").read_text())[part]


@each_release
def test_no_command_or_option_has_gone(release):
    assert not set(promised(release, "command_line")) - set(surface.command_line())


@each_release
def test_no_python_name_or_parameter_has_gone(release):
    assert not set(promised(release, "python")) - set(surface.python_names())


@each_release
def test_no_preset_has_gone(release):
    for group, names in promised(release, "presets").items():
        assert not set(names) - set(options_of(group))


@each_release
def test_no_json_key_has_gone(voten, release, in_process):
    surface.write_rows()
    for call, keys in promised(release, "json").items():
        removed = next((pattern for start, pattern in REMOVED_JSON.items() if call.startswith(start)), "")
        kept = {key for key in keys if not re.fullmatch(removed, key)}
        assert not kept - set(surface.json_keys(voten.json(*call.split()))), call


@pytest.mark.parametrize("path", PICKLES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_pickled_estimator_predicts_and_explains_as_it_did(voten, path):
    expected = json.loads((path.parent / "results.json").read_text())[path.stem]
    rows = pd.read_csv(path.parent / "rows.csv", keep_default_na=False, na_values=[""], dtype={"colour": str})
    opened = pickle.loads(path.read_bytes())
    for model in (opened, pickle.loads(pickle.dumps(opened))):
        assert model.predict(rows).tolist() == pytest.approx(expected["predict"])
        np.testing.assert_allclose(model.relevance(rows).values, expected["relevance"], atol=1e-5)
        if "predict_proba" in expected:
            np.testing.assert_allclose(model.predict_proba(rows), expected["predict_proba"], atol=1e-6)
    assert voten.json("report", opened.save("run"))["bytes"]
    assert Path("run/pruned.csv").exists() == (path.stem == "pruned")


def test_a_training_that_a_release_left_unfinished_ends_as_it_would_have(voten):
    run = shutil.copytree(RELEASES[0] / "unfinished", "run")
    assert voten.json("train", "--resume", run)["test"]["log_loss"] == pytest.approx(0.633897, abs=1e-4)


@each_release
def test_no_config_key_has_gone(release):
    for words, released in promised(release, "settings").items():
        settings = {key: value for key, value in released.items() if key not in REMOVED_SETTINGS}
        found = dict(flattened(json.loads(json.dumps(asdict(compose_config(words.split(), settings))))))
        assert {key: found[key] for key in settings} == settings, words


@pytest.mark.parametrize(
    "folder", sorted(Path(__file__).parents[1].glob("saved_runs/format1/*/")), ids=lambda x: x.name
)
def test_a_config_of_format_1_gains_the_fields_that_its_names_stood_for(folder):
    config = open_run(folder).config
    group, saved = ("model", config.model) if config.model else ("structure", config.structure)
    dataset = {"cnn": "digits", "rnn": "digits_mosaic"}.get(folder.name, "table")
    preset = getattr(compose_config([f"dataset={dataset}", f"{group}={saved.name}"]), group)
    assert (type(saved), getattr(saved, "off_block", None)) == (type(preset), getattr(preset, "off_block", None))
