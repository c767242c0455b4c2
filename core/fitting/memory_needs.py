"""About how many bytes training takes, from the settings and the data's shape."""

from itertools import pairwise
from math import ceil, prod

from voten.config.distilling import DistillingConfig
from voten.config.schema import BoostingConfig, CellConfig, CnnConfig, Config, MlpConfig, ModelConfig, TreesConfig
from voten.data.dataset import Dataset
from voten.data.images.dataset import TILES, ImageDataset
from voten.fitting.bag import member_hyperparameters
from voten.fitting.ensemble import HELD_OUT_ROWS
from voten.fitting.made_up import MOST_CELLS
from voten.fitting.student import ARRANGING_ROWS, STEPS_AT_ONCE, student_hyperparameters
from voten.fitting.training_set import FOLD_COUNT
from voten.forking import thread_count
from voten.memory import check_memory
from voten.runs.voting_run import HISTOGRAM_ROWS
from voten.voting.learn.fused.learner import Hyperparameters

# Bytes for one of each, with all its copies:
PARAMETER = 64  # gradient, moments, the best epoch's and a checkpoint's
VOTE = 48  # an entry of a table, whose moments are taken in double precision
VALUE = 12  # of a node or a voter's unit, for one row
UNIT = 6  # of an image network, for one image
SCORE = 40  # a row's logit for one class

REMEDIES = {
    "voting": "Use smaller sizes in model.hidden, or fewer knots, concepts, columns or rows to a batch.",
    "mlp": "Lower model.width or model.depth.",
    "trees": "Lower model.trees or model.depth, or raise model.least_leaf_rows.",
    "lightgbm": "Lower model.leaves, or use fewer columns or rows.",
}
IMAGE_REMEDY = (
    "Use smaller images, as with 'dataset.images.size=[64,64]', smaller layers or a smaller train.batch_size."
)


def check_model_fits(config: Config, data: Dataset | ImageDataset) -> None:
    if isinstance(data, ImageDataset):
        check_image_network_fits(config, data.encoding.shape, len(data.encoding.classes), len(data.tiles))
    elif config.model:
        check_memory(table_model_bytes(config, data), "Training this model", REMEDIES[config.model.kind])


def check_image_network_fits(config: Config, shape: tuple[int, int, int], classes: int, images: int) -> None:
    work = f"Training this network on images of {shape[1]:,} by {shape[2]:,} pixels"
    check_memory(image_network_bytes(config, shape, classes, images), work, IMAGE_REMEDY)


def table_model_bytes(config: Config, data: Dataset) -> int:
    model, rows, outputs = config.model, len(data.splits["train"]), len(data.encoding.outputs)
    levels, batch = data.encoding.level_counts, min(rows, config.train.batch_size)
    scoring = SCORE * outputs * max(len(data.splits["valid"]), len(data.splits["test"]))
    if isinstance(model, TreesConfig):
        leaves = min(2 * rows // (3 * model.least_leaf_rows) + 1, 2 ** min(model.depth or 64, 64))
        return scoring + model.trees * leaves * (200 + 24 * outputs) + rows * (VALUE * len(levels) + 16 * outputs)
    if isinstance(model, BoostingConfig):
        return scoring + _boosting(min(model.leaves, rows // model.least_leaf_rows), rows, len(levels), outputs)
    if isinstance(model, MlpConfig):
        return scoring + _mlp(model, levels, outputs, rows)
    assert model
    needs = [_layered(model, levels, outputs, rows, batch)] if "layered" in model.networks else []
    if model.distilling and model.networks != ["layered"]:
        needs.append(_distilled(model.distilling, levels, outputs, rows))
    return scoring + max(needs)


def _boosting(leaves: int, rows: int, features: int, outputs: int) -> int:
    """Each leaf has a histogram of each feature."""
    return 16 * leaves * features * min(255, rows // 3) + rows * (VALUE * features + 16 * outputs)


def _mlp(model: MlpConfig, levels: list[int | None], outputs: int, rows: int) -> int:
    """It ends as a voting network on the direct engine, with four slots to a weight."""
    inputs, width = sum(1 + (count or 1) for count in levels), model.width
    weights = width * (inputs + width * (model.depth - 1) + outputs)
    widest = width * max(len(levels), outputs, width if model.depth > 1 else 0)
    nodes = VALUE * min(rows, HISTOGRAM_ROWS) * (inputs + width * model.depth)
    return (PARAMETER + VOTE) * weights + nodes + _direct_moments(widest, rows)


def _direct_moments(channels: int, rows: int) -> int:
    from voten.voting import direct

    return 20 * channels * min(rows, direct.ROWS_AT_ONCE)


def _between_concepts(model: ModelConfig) -> int:
    """The votes that concepts cast for concepts."""
    return model.concept_knots * sum(voters * targets for voters, targets in pairwise(model.hidden))


def _layered(model: ModelConfig, levels: list[int | None], outputs: int, rows: int, batch: int) -> int:
    widths, units = [len(levels), *model.hidden, outputs], model.voter_network
    total = VALUE * max(batch, min(rows, HISTOGRAM_ROWS)) * sum(widths)
    passing = 0  # for one layer at a time
    for depth, (voters, targets) in enumerate(pairwise(widths)):
        numeric, free = (voters, 0) if depth else (levels.count(None), sum(filter(None, levels)) + 2 * voters)
        knots = model.concept_knots if depth else min(model.feature_knots, rows)
        networks = numeric * (sum(a * b for a, b in pairwise(units)) + units[-1] * targets)
        if model.engine == "direct":
            total += PARAMETER * (networks + free * targets) + VALUE * batch * numeric * sum(units)
            from voten.voting import statistics

            measuring = VALUE * min(rows, statistics.ROWS_AT_ONCE) * numeric * max(units)
            passing = max(passing, measuring, _direct_moments(voters * targets, rows))
            continue
        votes = (numeric * knots + free) * targets
        if model.curves == "grids":
            total += PARAMETER * votes * 4 // 3  # with the coarser lines
        else:
            total += PARAMETER * (networks + free * targets) + VALUE * numeric * knots * sum(units)
        total += VOTE * votes
    # A bag is held as one network, in which the channels between members take room too.
    total = model.members * total + VOTE * model.members * (model.members - 1) * _between_concepts(model)
    if (teacher := model.teacher) and teacher.share:
        total += VALUE * teacher.copies * rows * (len(levels) + outputs)
        passing = max(passing, _boosting(min(teacher.lightgbm.leaves, rows), rows, len(levels), outputs))
    return total + passing


def _distilled(config: DistillingConfig, levels: list[int | None], outputs: int, rows: int) -> int:
    features, rows = min(len(levels), config.most_features), min(rows, config.most_rows)
    made_up = min(config.lessons.count(rows), MOST_CELLS // features)

    def votes(learner: Hyperparameters) -> int:
        slots = sum(2 + (count or min(learner.feature_knots, rows)) for count in levels) * features // len(levels)
        return slots * (outputs + learner.concepts) + outputs * learner.concept_knots * learner.concepts

    def learning(learner: Hyperparameters, batch: int) -> int:
        return 32 * votes(learner) + batch * (VALUE * (features + outputs + learner.concepts) + 32 * STEPS_AT_ONCE)

    members, bag = config.bag.members, member_hyperparameters(config.bag, outputs)
    student = student_hyperparameters(config.student)
    for_teacher = (
        min(members, thread_count()) * learning(bag, min(bag.batch_size, rows))
        + 4 * members * votes(bag)
        + 28 * outputs * bag.concepts * min(rows // FOLD_COUNT, HELD_OUT_ROWS)
    )
    activations = ARRANGING_ROWS * student.concepts * (16 + 16 * outputs)
    for_student = 2 * learning(student, student.batch_size) + activations
    return (
        5 * VALUE * (made_up + rows) * (features + outputs) + VALUE * rows * len(levels) + max(for_teacher, for_student)
    )


def image_network_bytes(config: Config, shape: tuple[int, int, int], classes: int, images: int) -> int:
    from voten.structured.network import images_at_once

    layers = config.structure
    assert layers
    weights, units = _cnn(layers, shape, classes) if isinstance(layers, CnnConfig) else _cell(layers, shape, classes)
    at_once = min(images, max(config.train.batch_size, images_at_once(shape)))
    return PARAMETER * weights + UNIT * at_once * (units + prod(shape))


def _cnn(config: CnnConfig, shape: tuple[int, int, int], classes: int) -> tuple[int, int]:
    """Its weights, and its units for one image."""
    (channels, height, width), weights, units = shape, 0, 0
    for stage in config.stages:
        weights += sum(9 * a * b for a, b in pairwise([channels, *stage]))
        units += height * width * sum(stage)
        channels, height, width = stage[-1], ceil(height / 2), ceil(width / 2)
    dense = [channels * height * width, *(ceil(x / classes) * classes for x in config.dense), classes]
    return weights + sum(a * b for a, b in pairwise(dense)), units + sum(dense)


def _cell(config: CellConfig, shape: tuple[int, int, int], classes: int) -> tuple[int, int]:
    (channels, height, width), weights, units = shape, 0, 0
    for filters, size in config.stem:
        weights, units = weights + size * size * channels * filters, units + height * width * filters
        channels, height, width = filters, ceil(height / 2), ceil(width / 2)
    steps, gates = min(TILES * config.slices, shape[2]), 1 if config.state else 4
    encoder, hidden = [channels * height * ceil(width / steps), *config.encoder], config.hidden
    weights += sum(a * b for layers in (encoder, [hidden, *config.head, classes]) for a, b in pairwise(layers))
    weights += gates * hidden * (encoder[-1] + (2 * config.state if config.state else hidden))
    return weights, units + steps * (sum(encoder) + gates * hidden + (config.state or hidden))
