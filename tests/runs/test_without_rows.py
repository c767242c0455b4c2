"""A user's run, a pickle, an export and a report hold no person, and still do their jobs."""

import base64
import copy
import json
import pickle
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from PIL import Image

from builders import QUICK, WORDS
from voten import VotenError, VotenRegressor, load, scorer
from voten.cli.main import main
from voten.progress import SILENT
from voten.runs.opening import open_run
from voten.runs.rows import with_rows


def people(rows=500):
    """Synthetic. Every salary and every loan is one person's, and so are the first thirty jobs."""
    random = np.random.default_rng(0)
    job = random.choice(["nurse", "clerk", "pilot"], rows).astype(object)
    job[:30] = [f"Zelda's job {number}" for number in range(30)]
    frame = pd.DataFrame({"job": job, "salary": random.permutation(80_000)[:rows] * 10 + 200_003})
    frame["age"], frame["w"] = random.integers(20, 60, rows), random.uniform(0.2, 3, rows).round(2)
    frame["w"] *= np.where(frame.age > 40, 4, 1)
    loan = frame.salary * np.where(job == "pilot", 0.6, 0.1) + 2000 * frame.age + random.normal(0, 5000, rows)
    return frame.assign(loan=loan.round() + 0.25)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A folder with the table, and a run of each kind."""
    folder = tmp_path_factory.mktemp("people")
    people().to_csv(folder / "people.csv", index=False)
    kinds = {"glass": ["model=voten_glass", *WORDS], "layered": ["model.hidden=[3]", "train.epochs=3"]}
    kinds |= {"lightgbm": ["model=lightgbm", "model.rounds=5"], "forest": ["model=forest", "model.trees=2"]}
    for name, words in kinds.items():
        table = [str(folder / "people.csv"), "--target", "loan", "--weight", "w"]
        with pytest.raises(SystemExit, match="0"):
            main(["train", *table, *words, "--out", str(folder / name)])
    return folder


@pytest.fixture(scope="module")
def estimator():
    frame = people()
    return VotenRegressor(settings=QUICK | {"model": "voten_glass"}).fit(frame[["job", "salary", "age"]], frame.loan)


def moved(run):
    """A copy whose table is nowhere to be found."""
    copied = shutil.copytree(run, "moved")
    config = Path(copied, "config.yaml")
    config.write_text(config.read_text().replace("people.csv", "gone.csv"))
    return copied


def exposed(name, content):
    """The people's values and jobs in a file: as text, as an array's entries, or within a page's packed arrays."""
    frame, numbers = people(), []
    if name.endswith(".safetensors"):
        numbers = [array.ravel() for array in safetensors.numpy.load(content).values()]
    elif name.endswith(".onnx"):
        numbers = [np.frombuffer(content, "<f8", (len(content) - start) // 8, start) for start in range(8)]
    else:
        numbers = [np.array(re.findall(rb"(?<![\w.+/])\d{5,}(?:\.\d+)?(?![\w+/])", content), float)]
        for packed in re.findall(rb'"((?:[A-Za-z0-9+/]{4}){2,}[A-Za-z0-9+/=]{4})"', content):
            raw = base64.b64decode(packed)
            numbers.append(np.frombuffer(raw, "<f4", len(raw) // 4))
    values = [*frame.salary, *frame.loan]
    found = {float(x) for array in numbers for x in array[np.isin(array, values)]}
    return found | set(re.findall(rb"zelda", content.lower()))


def files_in(*folders):
    return {str(x): x.read_bytes() for folder in folders for x in Path(folder).rglob("*.*") if x.suffix != ".png"}


def test_the_search_finds_people_where_there_are_some(trained):
    assert len(exposed("people.csv", (trained / "people.csv").read_bytes())) > 900
    rows = with_rows(open_run(trained / "glass"), SILENT).sample["train"]
    assert len(exposed("a.safetensors", safetensors.numpy.save({"rows": rows.values}))) == len(rows)


@pytest.mark.parametrize("kind", ["glass", "layered", "lightgbm", "forest"])
def test_nothing_that_is_handed_on_holds_a_person(voten, trained, kind):
    run, _ = shutil.copytree(trained / kind, "run"), Path("out").mkdir()
    voten("report", run)
    if kind in ("glass", "layered"):
        for form, suffix in [("python", "py"), ("sql", "sql"), ("onnx", "onnx")]:
            voten("export", run, "--to", form, "--output", f"out/model.{suffix}")
        for command in ("effects", "relevance", "explain"):
            voten(command, run)
        assert not list(Path(run).glob("*/relevance*")) + list(Path(run).glob("*/explain*"))
    assert {name: found for name, content in files_in(run, "out").items() if (found := exposed(name, content))} == {}


def test_a_pickle_holds_no_person_and_explains_as_the_estimator_does(estimator):
    files = estimator.__getstate__()["run_"]["files"]
    assert {name: found for name, content in files.items() if (found := exposed(name, content))} == {}
    X = people()[["job", "salary", "age"]][25:45]
    for opened in (pickle.loads(pickle.dumps(estimator)), load(estimator.save("run"))):
        assert not opened.run_.sample
        pd.testing.assert_frame_equal(opened.relevance(X).values, estimator.relevance(X).values)
        pd.testing.assert_frame_equal(opened.effects(), estimator.effects())
        pd.testing.assert_frame_equal(opened.interactions(), estimator.interactions())
        pd.testing.assert_frame_equal(opened.paths(), estimator.paths())
        np.testing.assert_array_equal(opened.feature_importances_, estimator.feature_importances_)
        np.testing.assert_array_equal(opened.predict_interval(X), estimator.predict_interval(X))
    assert opened.plot_paths().axes
    assert opened.report("report.html").stat().st_size


def test_a_pickle_is_pruned_on_rows_that_it_is_given_and_a_copy_on_its_own(estimator):
    opened, frame = pickle.loads(pickle.dumps(estimator)), people()
    with pytest.raises(VotenError, match=r"data=\(X, y\)"):
        opened.prune(keep=0.5)
    with pytest.warns(UserWarning, match="500 rows stand in"):
        smaller = opened.prune(keep=0.5, data=(frame[["job", "salary", "age"]], frame.loan))
    for pruned in (smaller, copy.deepcopy(estimator).prune(keep=0.5)):
        assert pruned.run_.metrics["channels"] < estimator.run_.metrics["channels"]


@pytest.mark.parametrize("kind", ["glass", "layered"])
def test_a_moved_run_predicts_explains_and_draws_as_it_did(voten, trained, kind):
    table, gone = trained / "people.csv", moved(trained / kind)
    for words in (["predict", "--interval", "0.9", "--reasons", "2"], ["relevance"], ["explain", "--method", "sa"]):
        for run, output in [(trained / kind, "here.csv"), (gone, "there.csv")]:
            voten(words[0], run, *words[1:], "--input", table, "--output", output)
        assert Path("here.csv").read_text() == Path("there.csv").read_text()

    measured = replace(with_rows(open_run(trained / kind), SILENT), summaries=None).effects()
    saved = pd.read_csv(voten.json("effects", gone)["output"])
    np.testing.assert_allclose(saved.effect, measured.effect_frame().effect, rtol=1e-6, atol=1e-3)
    assert voten.json("paths", gone)["coverage"] is None
    assert voten.json("functions", gone)["channels"]


@pytest.mark.parametrize("command", ["relevance", "concepts", "single-sighted", "evaluate", "prune"])
def test_a_command_that_needs_rows_asks_for_them_and_knows_the_table_again(voten, trained, command):
    gone = moved(trained / ("layered" if command == "concepts" else "glass"))
    assert "--input" in voten.refuses(command, gone)
    assert "stand in" not in voten(command, gone, "--input", trained / "people.csv").err


def test_a_changed_table_is_not_taken_for_the_runs_own(voten, trained):
    gone = moved(trained / "layered")
    people()[:-1].to_csv("changed.csv", index=False)
    assert "499 rows stand in" in voten("concepts", gone, "--input", "changed.csv").err
    config = Path(gone, "config.yaml")
    config.write_text(config.read_text().replace(str(trained / "gone.csv"), "changed.csv"))
    assert "has changed" in voten.refuses("concepts", gone)


def test_saved_shapley_values_are_those_against_the_weighted_training_rows(trained):
    run = with_rows(open_run(trained / "glass"), SILENT)
    assert run.model.interactions
    rows, network, names = run.sample["train"], run.in_double, run.encoding.names
    weights, case = rows.own_weights, run.encoding.features
    row = {"job": "pilot", "salary": 654_321, "age": 33}
    encoded = [x.levels.index(row[x.name]) if x.levels else row[x.name] - x.offset for x in case]

    def worth(known):
        mixed = rows.values.astype(float)
        for feature in known:
            mixed[:, feature] = encoded[feature]
        return np.average(network.logits(mixed)[:, 0], weights=weights)

    orders = [(0, 1, 2), (0, 2, 1), (1, 0, 2), (1, 2, 0), (2, 0, 1), (2, 1, 0)]
    gains = [[worth(x[: x.index(n) + 1]) - worth(x[: x.index(n)]) for n in range(3)] for x in orders]
    expected, spread = np.mean(gains, 0), people().loan.std()
    found = scorer.load(trained / "glass").relevance(row)
    np.testing.assert_allclose([found["values"][name] for name in names], expected, atol=5e-5 * spread)
    assert found["base"] == pytest.approx(worth(()) + run.encoding.target_offset)
    ours = load(trained / "glass").relevance(pd.DataFrame([row])).values[names].iloc[0]
    np.testing.assert_allclose(ours, expected, atol=5e-5 * spread)
    assert run.effects().base[0] == pytest.approx(found["base"])


def test_a_run_on_a_users_images_holds_none_of_them(voten):
    random = np.random.default_rng(0)
    for number in range(40):
        Path("scans", str(number % 2)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(random.integers(0, 256, (8, 8), np.uint8)).save(f"scans/{number % 2}/{number}.png")
    small = ["structure.stages=[[2]]", "structure.dense=[4,4]", "structure.layers=1", "dataset.images.size=[8,8]"]
    voten("train", "scans", *small, "train.epochs=1", "--out", "run")
    assert "sample.safetensors" not in json.loads(Path("run/manifest.json").read_text())["checksums"]
    assert Path(voten.json("explain", "run")["figure"]).is_relative_to("run-rows")
    Path("scans").rename("elsewhere")
    assert "--input" in voten.refuses("explain", "run")
    assert voten.json("faithfulness", "run", "--input", "elsewhere/0", "--max-rows", "2")["samples"] == 2
