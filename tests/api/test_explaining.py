"""The estimators' explanations."""

import pickle
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
import shap
from matplotlib import pyplot
from matplotlib.figure import Figure

from builders import frame_for, glass_run
from voten import VotenClassifier, VotenRegressor, load

matplotlib.use("agg")


def estimator(task):
    frame = frame_for(task)
    return load(glass_run(frame, Path("run")).path), frame.drop(columns="label")[:60]


def test_for_two_classes_shap_gets_the_second_throughout_and_can_draw_text_columns():
    model, X = estimator("binary")
    assert len(set(model.predict(X))) == 2
    explanation, chances = model.relevance(X).to_shap(), model.predict_proba(X)
    np.testing.assert_allclose(
        explanation.base_values + explanation.values.sum(1), np.log(chances[:, 1] / chances[:, 0])
    )
    np.testing.assert_allclose(model.relevance(X, label=False).to_shap().values, -explanation.values, atol=1e-12)
    assert (explanation.feature_names, explanation.display_data[0, 2]) == (list(X), X.colour[0])
    for plot in (shap.plots.beeswarm, shap.plots.bar, shap.plots.heatmap, shap.plots.violin):
        plot(explanation, show=False)
        pyplot.close("all")
    shap.plots.scatter(explanation[:, "colour"], show=False)
    pyplot.close("all")
    labels = [
        label.get_text() for label in shap.plots.waterfall(explanation[0], show=False).figure.axes[0].get_yticklabels()
    ]
    assert any(X.colour[0] in label for label in labels)


def test_for_more_classes_shap_gets_an_axis_of_them():
    model, X = estimator("multiclass")
    explanation, logs = pickle.loads(pickle.dumps(model.relevance(X))).to_shap(), np.log(model.predict_proba(X))
    assert (explanation.shape, list(explanation.output_names)) == ((60, 4, 3), list(model.classes_))
    expected = logs - logs.mean(1, keepdims=True)
    np.testing.assert_allclose(explanation.base_values + explanation.values.sum(1), expected, atol=1e-5)


def test_effects_are_the_commands_and_plots_are_figures(voten):
    model, X = estimator("regression")
    told = voten.json("effects", "run")
    np.testing.assert_allclose(model.effects().effect, pd.read_csv(told["output"]).effect)
    assert model.interactions().groupby("concept").share.first().to_dict() == {
        x["concept"]: x["share"] for x in told["interactions"]
    }
    figures = model.plot_effects("colour"), model.plot_relevance(X), model.plot_relevance(X[:1]), model.plot_paths()
    assert all(isinstance(figure, Figure) and figure.axes for figure in figures)
    assert "size [/cm]" in model.report("report.html").read_text()


def test_importances_are_by_column_of_the_input():
    random = np.random.default_rng(0)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(1400, size=600), "D")
    X = pd.DataFrame({"noise": random.random(600), "constant": 1, "joined": days})
    model = VotenClassifier(hidden=[], epochs=10).fit(X, days.year > 2021)
    noise, constant, joined = model.feature_importances_
    assert (constant, noise + joined) == (0, pytest.approx(1))
    assert joined > 0.9
    assert not hasattr(VotenClassifier(), "feature_importances_")


def test_a_feature_that_training_leaves_out_keeps_its_column_with_a_relevance_of_0(voten):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(250, 3)), columns=["idle", "a", "b"])
    model = VotenRegressor(settings={"model": "voten_glass"}).fit(X, X.a - X.b + np.sin(np.arange(250)))
    assert model.run_.encoding.unused == ["idle"]
    found = model.relevance(X[:20])
    assert (list(found.values), found.values.idle.abs().max(), found.to_shap().shape) == (list(X), 0, (20, 3))
    assert np.corrcoef(found.values.b, X.b[:20])[0, 1] < -0.9
    X[:20].to_csv("rows.csv", index=False)
    told = voten.json("relevance", model.save("run"), "--input", "rows.csv", "--row", 0)
    assert (told["relevance"]["idle"], list(pd.read_csv(told["output"]))[4:]) == (0, list(X))
    assert (
        "idle" in np.load(voten.json("explain", "run", "--input", "rows.csv", "--method", "sa")["values"])["features"]
    )
