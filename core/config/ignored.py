"""Settings that the chosen model has no use for."""

from collections.abc import Iterator

from voten.config.schema import BoostingConfig, CnnConfig, Config, ModelConfig, TreesConfig

FOR_IMAGES = ["train.finetune_share", "train.augment", "train.precision"]
FOR_GRIDS = ["model.smoothness", "model.level_scale", "train.muon_rate"]
FOR_TABLES = [
    "model.curves",
    "model.feature_knots",
    "model.concept_knots",
    "model.noise",
    "model.paths_weight",
    "model.coverage_weight",
    *FOR_GRIDS,
]
FOR_LAYERED = [
    "train",
    "model.hidden",
    "model.voter_network",
    "model.engine",
    "model.shares",
    "model.initial_spread",
    "model.legibility",
    "model.centre_outputs",
    "model.volume_rate",
    "model.teacher",
    "model.members",
    *FOR_TABLES,
]
# These also set the teacher's networks, the dense network, or the readable model: the keys under `model`.
ALSO_SET = {
    "train.epochs": ["distilling.student.steps", "distilling.bag.most_steps"],
    "train.batch_size": ["distilling.student.batch_size", "distilling.bag.batch_size"],
    "train.learning_rate": ["distilling.student.learning_rate", "distilling.bag.learning_rate"],
    "train.weight_decay": ["distilling.student.weight_decay", "distilling.bag.weight_decay"],
    "model.feature_knots": ["distilling.student.feature_knots", "glass.knots"],
    "model.concept_knots": ["distilling.student.concept_knots"],
    "model.legibility": ["distilling.student.channel_penalty", "distilling.bag.channel_penalty"],
}


def is_among(key: str, names: list[str]) -> bool:
    """Whether a dotted key is one of these keys, or lies in one of these sections."""
    return any(f"{key}.".startswith(f"{name}.") for name in names)


def ignored_settings(config: Config) -> dict[str, list[str]]:
    """The keys that the user has set in vain, under the reason."""
    found: dict[str, list[str]] = {}
    rules = list(_rules(config))
    for key in config.overrides:
        reasons = [reason for reason, idle in rules if is_among(key, idle)]
        if reasons:
            found.setdefault(reasons[0], []).append(key)
    return found


def _rules(config: Config) -> Iterator[tuple[str, list[str]]]:
    """Each reason that holds, with the keys or sections that it leaves idle."""
    model, structure = config.model, config.structure
    if isinstance(model, TreesConfig | BoostingConfig):
        yield "trees are not trained in epochs", ["train"]
    if model:
        yield "the data is a table", FOR_IMAGES
    if config.train.schedule == "constant":
        yield "the rate is constant", ["train.warmup"]
    if isinstance(model, ModelConfig):
        yield from _voting_rules(model, config.overrides)
    else:
        yield "the model has no grids", FOR_GRIDS
    if isinstance(structure, CnnConfig) and structure.off_block in ("free", "zero"):
        yield "the structure has no penalty", ["structure.penalty"]
    if not (isinstance(structure, CnnConfig) and (structure.off_block != "free" or structure.start_from)):
        yield "the network is not fine-tuned", ["train.finetune_share"]


def _voting_rules(model: ModelConfig, overrides: list[str]) -> Iterator[tuple[str, list[str]]]:
    if "layered" not in model.networks:
        others = [key for key in overrides if key not in ALSO_SET]
        yield "the network is not layered", [key for key in others if is_among(key, FOR_LAYERED)]
    if model.networks == ["layered"]:
        yield "the network is layered", ["model.distilling", "model.glass", "model.margin", "model.certainty"]
    for key in ALSO_SET.keys() & overrides:
        yield f"{key} is set", [f"model.{other}" for other in ALSO_SET[key]]
    if "glass" not in model.networks:
        yield "the model is not the readable one", ["model.glass"]
    if model.networks == ["glass"]:
        yield "the model is the readable one", ["model.distilling.student", "model.concept_knots"]
    if model.distilling and model.distilling.teacher:
        yield "the teacher is your own", ["model.distilling.bag", "model.distilling.weak_evidence"]
    if model.engine == "direct":
        yield "the engine is direct", FOR_TABLES
    elif model.curves == "grids":
        yield "the curves are grids", ["model.voter_network"]
    else:
        yield "the curves are not grids", FOR_GRIDS
    if not model.hidden:
        yield "there is no hidden layer", ["model.concept_knots", "train.muon_rate"]
    if not (model.teacher and model.teacher.share):
        yield "the teacher's share is 0", ["model.teacher.copies", "model.teacher.swap", "model.teacher.lightgbm"]
