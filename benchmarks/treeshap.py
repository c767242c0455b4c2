"""How fast LightGBM's trees are explained, by its own TreeSHAP and by woodelf's. It needs the extra `.[peers]`."""

import lightgbm
import pandas as pd
import torch
from woodelf import WoodelfExplainer

from harness import timed

OWN_ROWS, FEW_ROWS, MANY_ROWS = 100, 10_000, 110_000


def treeshap_speeds(booster, frame):
    """Rows a second. woodelf's preparation of each tree is counted apart. Of several classes, it explains one."""

    def rows(count):
        return frame.sample(count, replace=True, random_state=0, ignore_index=True)

    own, few, many = rows(OWN_ROWS), rows(FEW_ROWS), rows(MANY_ROWS)
    _, own_seconds = timed(lambda: booster.predict(own, pred_contrib=True), repeats=3)
    short, long = (timed(lambda x=x: WoodelfExplainer(booster).shap_values(x, verbose=False))[1] for x in (few, many))
    speeds = {"lightgbm": OWN_ROWS / own_seconds, "woodelf": (MANY_ROWS - FEW_ROWS) / (long - short)}
    return speeds | {"fastest": max(speeds.values()), "woodelf_setup_seconds": short - FEW_ROWS / speeds["woodelf"]}


def speeds_on(data, model):
    """For a LightGBM with this configuration. Levels are numbers to it, as woodelf takes no categorical split."""
    rows, encoding = data.splits["train"], data.encoding
    frame = pd.DataFrame(rows.values).add_prefix("feature")
    settings = {"objective": encoding.task, "num_class": len(encoding.outputs), "num_threads": torch.get_num_threads()}
    settings |= {"num_leaves": model.leaves, "learning_rate": model.learning_rate, "lambda_l2": model.l2}
    settings |= {"feature_fraction": model.feature_share, "verbose": -1}
    return treeshap_speeds(lightgbm.train(settings, lightgbm.Dataset(frame, rows.labels), model.rounds), frame)
