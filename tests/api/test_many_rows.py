import numpy as np
import pytest

from builders import loans
from random_models import CODE, random_model, random_values
from voten.additive.measuring import with_background
from voten.api import many_rows
from voten.explaining.exact import ExactShapley


@pytest.mark.parametrize("outputs", [1, 3])
def test_the_kernel_gives_what_numpy_does(outputs):
    odd = np.random.default_rng(0).choice([np.nan, CODE, -1, 0, 0.5, 3, 1e30, np.inf, -np.inf], (300, 4))
    rows = np.vstack([random_values(700), odd])
    model = with_background(random_model(outputs), random_values(100, seed=1))
    np.testing.assert_allclose(many_rows.CompiledSum(model, model.features).logits(rows), model.logits(rows), atol=1e-9)
    exact, classes = ExactShapley(model), np.arange(len(rows)) % max(2, outputs)
    found, expected = many_rows.CompiledShapley(exact)(rows, classes), exact(rows, classes)
    for part in ("values", "base", "score"):
        np.testing.assert_allclose(getattr(found, part), getattr(expected, part), atol=1e-9)


def test_an_estimator_answers_many_rows_as_it_does_few(credit_model):
    many = loans(many_rows.MANY + 1, seed=1).drop(columns="status")
    np.testing.assert_allclose(credit_model.predict_proba(many)[-50:], credit_model.predict_proba(many[-50:]))
    np.testing.assert_allclose(*(credit_model.relevance(x).values[-50:] for x in (many, many[-50:])), atol=1e-9)
