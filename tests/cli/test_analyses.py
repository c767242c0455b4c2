from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

from builders import glass_run, mixed_frame, terms_run, train_frame
from voten import import_mlp
from voten.config.schema import DatasetConfig
from voten.runs.opening import open_run
from voten.voting.prune.options import PruneOptions
from voten.workflows.prune import prune

FEATURES = ["size [/cm]", "price, $_$", "colour", "noise"]
COMMANDS = [
    ["effects"],
    ["paths"],
    ["paths", "--row", 1],
    ["relevance", "--max-rows", 20],
    ["relevance", "--row", 1, "--rule", "shapley"],
    ["relevance", "--row", 1, "--rule", "paper"],
    ["functions", "--top", 3],
    ["single-sighted", "--top", 2],
    ["concepts", "--top", 1],
    ["faithfulness"],
    ["explain", "--method", "sa"],
]
NUMBERS = {  # a column of each command's table
    "effects": "effect",
    "paths": "score",
    "relevance": "_score",
    "functions": "vote",
    "single-sighted": "strength",
    "concepts": "relevance",
    "faithfulness": "fall",
    "explain": "_score",
}
NOTHING_TO_SHOW = {
    "no hidden layer": ["concepts"],
    "constant": ["effects", "paths", "functions", "single-sighted", "concepts"],
}


@pytest.fixture(scope="module", params=["direct", "no hidden layer", "mlp", "glass", "terms", "pruned", "constant"])
def any_run(request, mixed_run, tmp_path_factory):
    out, frame = tmp_path_factory.mktemp("run"), mixed_frame(300)
    if request.param in ("pruned", "constant"):
        return prune(mixed_run, PruneOptions(keep=0.2 if request.param == "pruned" else 0), out).path
    if request.param in ("glass", "terms"):
        return {"glass": glass_run, "terms": terms_run}[request.param](frame, out).path
    binary = frame.assign(label=(frame.label == "top").astype(str))
    if request.param == "mlp":
        mlp, numbers = (
            nn.Sequential(nn.Linear(2, 3), nn.Tanh(), nn.Linear(3, 1)),
            binary[["noise", "label"]].assign(b=1),
        )
        with mock.patch.object(DatasetConfig, "public", True):  # so that the run keeps its rows
            return import_mlp(mlp, train=numbers[:200], test=numbers[200:], target="label", out=out)
    return train_frame(binary, out, "model.engine=direct" if request.param == "direct" else "model.hidden=[]").path


def texts(svg):
    return " ".join(ElementTree.parse(svg).getroot().itertext())


@pytest.mark.parametrize("command", COMMANDS, ids=lambda words: " ".join(map(str, words)))
def test_every_analysis_works_on_every_kind_of_run(voten, request, any_run, command):
    one_page = ["--class", open_run(any_run).encoding.classes[-1]] if command == ["effects"] else []
    summary = voten(*command, any_run, *one_page, "--figure", "figure.svg", "--output", "numbers.csv").out
    assert "Saved figure.svg" in summary
    assert texts("figure.svg").strip()
    numbers = pd.read_csv("numbers.csv")[NUMBERS[command[0]]].astype(float)
    assert np.isfinite(numbers).all()
    nothing = command[0] in NOTHING_TO_SHOW.get(request.node.callspec.params["any_run"], [])
    assert numbers.empty == (nothing or (command[-2:] == ["--row", 1] and "no channel has any influence" in summary))


@pytest.mark.parametrize("command", COMMANDS, ids=lambda words: " ".join(map(str, words)))
def test_json_names_the_files_and_figures_use_the_users_words(voten, mixed_run, command, finished_figures):
    result = voten.json(*command, mixed_run.path, "--format", "svg")
    assert result["synthetic"] is True
    assert len(pd.read_csv(result["output"]))
    drawn = texts(result["figure"])
    assert "(synthetic)" in drawn
    assert "size [/cm]" in drawn or command == ["faithfulness"]


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_figure_formats(voten, mixed_run, suffix, start):
    voten("paths", mixed_run.path, "--class", "top", "--figure", f"a.{suffix}")
    assert Path(f"a.{suffix}").read_bytes().startswith(start)


def test_paths_for_each_class_and_for_a_row_of_a_file(voten, mixed_run):
    result = voten.json("paths", mixed_run.path)
    assert list(result["classes"]) == ["=low", "mid/dle", "top"]
    assert all({"from", "to", "score"} <= set(channel) for channel in result["channels"])
    strongest = voten.json("paths", mixed_run.path, "--class", "top", "--theta-s", 0)["channels"]
    assert [channel["to"] for channel in strongest] == ["O:top", strongest[0]["from"], strongest[1]["from"]]

    mixed_frame(3).assign(**{"size [/cm]": [1, 171.5, 3], "colour": "[b]grün"}).to_csv("rows.csv")
    words = ["paths", mixed_run.path, "--input", "rows.csv", "--row", 1, "--theta-s", 1, "--theta-r", 0]
    tree = voten(*words, "--figure", "row.svg").out
    assert "size [/cm] = 171.5" in tree
    assert "colour = [b]grün" in tree
    assert "171.5" in texts("row.svg")


@pytest.mark.parametrize("rule", ["stable", "shapley"])
def test_a_streamed_file_adds_up_to_the_predicted_classs_score(voten, mixed_run, monkeypatch, rule):
    monkeypatch.setattr("voten.data.files.text_tables.BLOCK_BYTES", 2000)
    mixed_frame(300, seed=2).to_csv("rows.csv")
    voten("relevance", mixed_run.path, "--rule", rule, "--input", "rows.csv", "--output", "why.parquet")
    voten("predict", mixed_run.path, "--input", "rows.csv", "--output", "what.parquet")
    why, what = pd.read_parquet("why.parquet"), pd.read_parquet("what.parquet")
    assert list(why) == ["_row", "_class", "_base", "_score", *FEATURES]
    assert why._row.tolist() == list(range(300))
    assert why._class.tolist() == what.prediction.tolist()
    logs = np.log(what.iloc[:, 1:])
    np.testing.assert_allclose(why._score, logs.max(axis=1) - logs.mean(axis=1), atol=1e-4)
    np.testing.assert_allclose(why._base + why[FEATURES].sum(axis=1), why._score, atol=1e-4)


def test_chosen_rows_and_class(voten, mixed_run):
    result = voten.json("relevance", mixed_run.path, "--row", 7, "--row", 2, "--class", "top", "--rule", "paper")
    assert pd.read_csv(result["output"])[["_row", "_class"]].to_numpy().tolist() == [[7, "top"], [2, "top"]]
    assert result["near_zero_rows"] in (0, 1, 2)
    assert sum(result["global"].values()) == pytest.approx(1)


def test_prices_are_written_in_full(voten):
    run = train_frame(mixed_frame(100).assign(label=lambda rows: 1e6 * rows.noise + 5e6), Path("run"))
    one = voten.json("relevance", run.path, "--row", 0)
    assert f"score {one['score']:.0f}" in " ".join(voten("relevance", run.path, "--row", 0).out.split())
    for command in (["relevance"], ["explain"], ["paths", "--row", 0]):
        assert "e+0" not in voten(*command, run.path, "--figure", "a.svg").out + texts("a.svg")


def test_a_chosen_function_is_in_the_users_units_with_the_missing_vote(voten, mixed_run):
    result = voten.json("functions", mixed_run.path, "--from", "price, $_$", "--from", "colour", "--to", "L1H3")
    curves = pd.read_csv(result["output"], keep_default_na=False, na_values=[""])
    price, colour = (curves[curves["from"] == name] for name in FEATURES[1:3])
    assert set(curves.to) == {"L1H3"}
    assert colour.level.dropna().tolist() == ["1", "[b]grün", "NA", "red"]
    assert 0 < price.value.min() < 1000 < 3000 < price.value.max()
    rows = torch.from_numpy(mixed_run.sample["test"].values[:1]).repeat(len(price), 1)
    rows[:, 1] = rows.new_tensor(price.value.tolist())
    assert rows[-1, 1].isnan()
    np.testing.assert_allclose(price.vote, mixed_run.network.layers[0].votes(rows)[:, 1, 2], atol=1e-5)


def test_single_sighted_ranks_the_true_feature_above_noise(voten, mixed_run):
    found = {x["node"]: x for x in voten.json("single-sighted", mixed_run.path)["strengths"] if x["class"] == "top"}
    assert found["size [/cm]"]["strength"] > 0.85 > 0.65 > found["noise"]["strength"]
    assert found["colour"]["raw_strength"] is None
    assert "L2H4" in found


def test_the_good_rules_are_more_faithful_than_chance(voten, mixed_run):
    falls = voten.json("faithfulness", mixed_run.path)["falls"]
    assert set(falls) == {"stable", "paper", "shapley", "random"}
    assert min(falls["stable"][1], falls["shapley"][1]) > 1.5 * falls["random"][1]


def test_explain_maps_dtd_to_stable_and_refuses_gb(voten, mixed_run):
    assert "`stable` rule" in voten("explain", mixed_run.path, "--method", "dtd").err
    result = voten.json("explain", mixed_run.path, "--method", "dtd")
    with np.load(result["values"]) as values:
        assert (result["method"], values["relevance"].shape) == ("stable", (180, 4))
        np.testing.assert_allclose(values["base"] + values["relevance"].sum(1), values["score"])
    assert "ReLU" in voten.refuses("explain", mixed_run.path, "--method", "gb")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["paths", "--class", "tip"], "Did you mean 'top'"),
        (["paths", "--row", 180], "numbered from 0 to 179"),
        (["paths", "--theta-s", 2], "--theta-s"),
        (["functions", "--from", "color"], "Did you mean 'colour'"),
        (["functions", "--from", "noise", "--to", "L2H1"], "neighbouring layers"),
        (["concepts", "--concept", "L1H9"], "Unknown node 'L1H9'"),
        (["relevance", "--figure", "a.jpg"], ".png, .svg or .pdf"),
        (["relevance", "--output", "a.xls"], ".csv, .tsv, .parquet or .xlsx"),
        (["relevance", "--input", "none.csv"], "no file none.csv"),
    ],
)
def test_mistakes_are_refused_with_the_remedy(voten, mixed_run, command, message):
    assert message in voten.refuses(*command, mixed_run.path)
