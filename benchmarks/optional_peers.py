"""InterpretML's EBM and pykan, from the extra `.[peers]`, at sizes that they finish in minutes on two cores.

Each `fit_` function returns two others: from rows to logits, and from rows to the peer's own explanation.
"""

import numpy as np
import pandas as pd
import torch
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer, TargetEncoder

from voten.training.losses import row_losses

EBM_ROWS = {"CT": 20_000}  # elsewhere all training rows
EBM_BAGS = {"CI": 4}  # elsewhere 2; each costs a whole fit, and its default is 14
KAN_ROWS, KAN_WIDTH, KAN_GRID, KAN_EPOCHS, KAN_BATCH = 100_000, 16, 5, 15, 512


def fit_ebm(name, data, rows, seed):
    from interpret.glassbox import ExplainableBoostingClassifier

    def frame(values):
        table = pd.DataFrame(values.astype(float), columns=data.encoding.names)
        return table.assign(**{x.name: table[x.name].map(str) for x in data.encoding.features if x.levels})

    kinds = ["nominal" if feature.levels else "continuous" for feature in data.encoding.features]
    model = ExplainableBoostingClassifier(
        feature_types=kinds, outer_bags=EBM_BAGS.get(name, 2), n_jobs=-1, random_state=seed
    )
    model.fit(frame(rows.values), rows.labels)
    return (
        lambda values: model.decision_function(frame(values)).reshape(len(values), -1),
        lambda values: model.eval_terms(frame(values)),
    )


def fit_kan(name, data, rows, seed):
    """One hidden layer, trained by Adam. pykan takes numbers from −1 to 1, so levels go by their mean labels."""
    from kan import KAN

    levels = [number for number, feature in enumerate(data.encoding.features) if feature.levels]
    columns = make_column_transformer((TargetEncoder(), levels), remainder="passthrough")
    encoder = make_pipeline(columns, QuantileTransformer(random_state=seed))
    encoder.fit(rows.values, rows.labels)

    def inputs(values):
        return torch.from_numpy(np.nan_to_num(encoder.transform(values) * 2 - 1)).float()

    train, labels = inputs(rows.values), torch.from_numpy(rows.labels)
    widths = [train.shape[1], KAN_WIDTH, len(data.encoding.outputs)]
    model = KAN(widths, KAN_GRID, seed=seed, symbolic_enabled=False, save_act=False, auto_save=False)
    batches = [x for _ in range(KAN_EPOCHS) for x in torch.randperm(len(train)).split(KAN_BATCH)]
    optimiser = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.03, len(batches))
    for batch in batches:
        optimiser.zero_grad()
        row_losses(data.encoding.objective, model(train[batch]), labels[batch]).mean().backward()
        optimiser.step()
        schedule.step()

    @torch.no_grad()
    def explain(values):
        """pykan has no relevance for one row. These are its scores for all the rows together."""
        model.save_act = True
        model(inputs(values))
        model.attribute(plot=False)

    return torch.no_grad()(lambda values: torch.cat([model(x) for x in inputs(values).split(4096)]).numpy()), explain
