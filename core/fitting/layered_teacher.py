"""A layered network's transfer set: made-up rows near the training rows, with LightGBM's answers for them."""

import numpy as np
import torch
from torch import Tensor

from voten.baselines.boosting import Boosted
from voten.config.schema import TeacherConfig
from voten.data.dataset import Dataset, Rows
from voten.progress import Progress
from voten.training.loop import seeded

ROWS_AT_ONCE = 20_000


def transfer_rows(data: Dataset, config: TeacherConfig, seed: int, progress: Progress) -> Rows:
    """Copies of the training rows with some cells swapped. Their labels are the teacher's logits `[row, output]`."""
    teacher = Boosted.fit(data, config.lightgbm, seed, progress)
    rows = data.splits["train"].per_unit(data.encoding.objective)
    with seeded(seed, 0, 1):
        values = torch.cat([swapped(torch.from_numpy(rows.values), config.swap) for _ in range(config.copies)])
    logits = []
    for done, part in enumerate(parts := values.split(ROWS_AT_ONCE), 1):
        logits.append(teacher.logits(part.numpy()).astype(np.float32))
        progress.update("Asking the teacher", done, len(parts))
    weights = None if rows.weights is None else np.tile(rows.weights, config.copies)
    return Rows(values.numpy(), np.concatenate(logits), np.arange(len(values)), weights=weights)


def swapped(values: Tensor, chance: float) -> Tensor:
    """With this chance, each cell gives way to that of a random row in its column."""
    others = values.gather(0, torch.randint(len(values), values.shape))
    return torch.where(torch.rand(values.shape) < chance, others, values)
