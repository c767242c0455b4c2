"""The models of `suite.py`. All run on one thread, and are told which columns hold levels.

Each `fit_` function returns some facts to record, after a function from a frame to its predictions: the quantity, or a
probability for each class in sorted order.
"""

from functools import partial

EBM_BAGS = 4


def text_columns(frame):
    return list(frame.select_dtypes("str").columns)


def predictor(model, task, prepare=lambda frame: frame):
    predict = model.predict if task == "regression" else model.predict_proba
    return lambda frame: predict(prepare(frame))


def fit_lightgbm(frame, labels, task):
    import lightgbm

    def prepare(rows):
        numbered = rows.astype(dict.fromkeys(text_columns(rows), "category"))
        return numbered.set_axis(range(rows.shape[1]), axis=1)  # LightGBM refuses some characters in names

    kind = lightgbm.LGBMRegressor if task == "regression" else lightgbm.LGBMClassifier
    return predictor(kind(verbose=-1, n_jobs=1).fit(prepare(frame), labels), task, prepare), {}


def with_missing_as_level(frame):
    texts = text_columns(frame)
    return frame.fillna(dict.fromkeys(texts, "(missing)")).astype(dict.fromkeys(texts, object))


def fit_catboost(frame, labels, task):
    import catboost

    kind = catboost.CatBoostRegressor if task == "regression" else catboost.CatBoostClassifier
    model = kind(cat_features=text_columns(frame), verbose=False, allow_writing_files=False, thread_count=1)
    return predictor(model.fit(with_missing_as_level(frame), labels), task, with_missing_as_level), {}


def fit_ebm(frame, labels, task):
    from interpret import glassbox

    kind = glassbox.ExplainableBoostingRegressor if task == "regression" else glassbox.ExplainableBoostingClassifier
    kinds = ["nominal" if name in text_columns(frame) else "continuous" for name in frame]
    model = kind(feature_types=kinds, outer_bags=EBM_BAGS, n_jobs=1)
    return predictor(model.fit(with_missing_as_level(frame), labels), task, with_missing_as_level), {}


def fit_voten(frame, labels, task, *, preset, refit=False):
    import torch

    from voten import VotenClassifier, VotenRegressor

    torch.set_num_threads(1)
    kind = VotenRegressor if task == "regression" else VotenClassifier
    model = kind(categorical=text_columns(frame), settings={"model": preset}, refit=refit, device="cpu")
    metrics = model.fit(frame, labels).run_.metrics
    facts = {"network": metrics["network"]}
    if metrics["glass"]:
        facts["concepts"] = len(metrics["concepts"])
    return predictor(model, task), facts


PEERS = {"lightgbm": fit_lightgbm, "catboost": fit_catboost, "ebm": fit_ebm}
OURS = {
    "voten_glass": partial(fit_voten, preset="voten_glass"),
    "voten_auto": partial(fit_voten, preset="voten_auto"),
    "voten_auto_refit": partial(fit_voten, preset="voten_auto", refit=True),
    "voten_tuned": partial(fit_voten, preset="voten_tuned"),
}
