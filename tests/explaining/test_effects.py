"""Effects and their bands, on synthetic tables whose true effects are known."""

import numpy as np
import pandas as pd
import pytest
import torch

from voten import VotenRegressor, load
from voten.voting.explain.bands import Bands
from voten.voting.knots import FeatureKnots

COLOURS = {"red": 1.0, "green": 0.0, "blue": -0.4}
TRUTH = {
    "wave": lambda x: np.sin(3 * x),
    "step": lambda x: 1.0 * (x > 0.2),
    "left": lambda x: 0.5 * x,  # its product with `right` adds nothing on average
    "colour": lambda x: x.map(COLOURS),
}


def fitted(seed, **settings):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.uniform(-1, 1, (1000, 4)), columns=["wave", "step", "left", "right"])
    X["colour"] = random.choice(list(COLOURS), len(X))
    y = sum(effect(X[name]) for name, effect in TRUTH.items()) + 2 * X.left * X.right + random.normal(0, 0.5, len(X))
    return VotenRegressor(settings={"model": "voten_glass"} | settings, random_state=seed).fit(X, y), X


def beside_the_truth(model, X):
    points = model.effects(*TRUTH)
    points = points[points.value.notna() | points.level.isin(COLOURS)]
    for name, own in points.groupby("feature"):
        true = TRUTH[name](own.level if name == "colour" else own.value) - TRUTH[name](X[name]).mean()
        yield own.assign(true=true)


@pytest.fixture(scope="module")
def fits():
    return [fitted(seed) for seed in range(3)]


def test_effects_follow_the_true_curves_and_the_true_interaction_comes_first(fits):
    for model, X in fits:
        for points in beside_the_truth(model, X):
            assert (points.effect - points.true).abs().median() < 0.1
        assert set(model.interactions().iloc[0][["first", "second"]]) == {"left", "right"}


def test_bands_hold_most_of_the_truth_and_are_not_needlessly_wide(fits):
    points = pd.concat(points for fit in fits for points in beside_the_truth(*fit))
    assert points.true.between(points.low, points.high).mean() > 0.85
    assert (points.high - points.effect).mean() < 3 * np.sqrt(np.square(points.effect - points.true).mean())


def test_bands_are_saved_and_outlast_pruning(fits, tmp_path):
    model = fits[0][0]
    pd.testing.assert_frame_equal(load(model.save(tmp_path / "run")).effects(), model.effects())
    assert model.prune().effects("wave").low.notna().all()


def test_without_a_bag_there_is_no_band(fits):
    X = fits[0][1]
    assert VotenRegressor(hidden=[], epochs=2).fit(X, X.wave).effects()[["low", "high"]].isna().all(axis=None)


def test_a_margin_by_hand():
    basis = FeatureKnots.fit(torch.tensor([[0.0], [1.0]]), [None], 2)
    members = torch.tensor([1.0, 2.0, 3.0, 6.0])[:, None, None].expand(-1, len(basis.owner), 1)
    bands = Bands.of(members, 4, basis, ["x"], ["O"])
    jackknife = 3 / 4 * (2**2 + 1**2 + 0**2 + 3**2)
    margins = bands.margin("x", np.array([[0.5], [0.5]]), np.array([[3.0], [5.0]]))
    assert margins[:, 0].tolist() == pytest.approx([2 * jackknife**0.5, 2 * (jackknife + 2**2) ** 0.5])


def test_a_long_tail_gets_a_logarithmic_axis_and_bins_to_match():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"ratio": random.lognormal(-1, 2.5, 1500), "plain": random.uniform(0, 100, 1500)})
    model = VotenRegressor(hidden=[], epochs=3).fit(X, np.log(X.ratio) + X.plain / 50 + random.normal(size=1500))
    panels = {x.get_title().split()[0]: x for x in model.plot_effects().axes}
    assert (panels["ratio"].get_xscale(), panels["plain"].get_xscale()) == ("symlog", "linear")
    assert sum(bar.get_x() < 1 for bar in panels["ratio"].patches) > 5
