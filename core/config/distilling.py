"""The settings of distilling: a bag of networks and some boosted trees teach one student."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from voten.config.strict import STRICT
from voten.errors import VotenError

Chance = Annotated[float, Field(ge=0, lt=1)]
Part = Annotated[float, Field(gt=0, le=1)]


@dataclass(frozen=True, config=STRICT)
class LearnerConfig:
    """A network of direct votes and one layer of concepts, and its optimiser."""

    concepts: NonNegativeInt
    feature_knots: Annotated[int, Field(ge=2, le=4096)]
    exact_values: Annotated[int, Field(ge=0, le=4096)]  # a number with no more values has a knot at each
    concept_knots: Annotated[int, Field(ge=3, le=255)]
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat
    step_penalty: NonNegativeFloat  # draws each step of a number's curve towards 0
    channel_penalty: NonNegativeFloat  # draws each channel's standard deviation towards 0
    concept_dropout: Chance
    feature_dropout: Chance
    averaging: Part  # how far the kept weights move towards the latest, at each step

    def __post_init__(self) -> None:
        if self.concept_knots % 2 == 0:
            raise VotenError(f"concept_knots must be odd, so that one lies at 0, and {self.concept_knots} is not.")


@dataclass(frozen=True, config=STRICT)
class BagConfig(LearnerConfig):
    members: PositiveInt
    most_steps: PositiveInt
    check_every: PositiveInt  # steps, at least
    patience: PositiveInt  # checks without a better held-out loss


@dataclass(frozen=True, config=STRICT)
class TreeStyle:
    rows_per_leaf: PositiveInt  # a tree may have a leaf for so many training rows,
    leaves: tuple[Annotated[int, Field(ge=2)], Annotated[int, Field(ge=2, le=4096)]]  # but within this range
    depth: PositiveInt | None
    least_leaf_rows: PositiveInt
    l2: NonNegativeFloat
    tree_features: Part  # the share that each tree may use
    split_features: Part  # of those, the share that each split tries
    least_level_rows: PositiveInt
    level_smoothing: NonNegativeFloat


@dataclass(frozen=True, config=STRICT)
class BoostersConfig:
    members: NonNegativeInt
    rounds: PositiveInt
    patience: PositiveInt
    learning_rate: PositiveFloat
    row_share: Part  # that each tree sees
    styles: Annotated[list[TreeStyle], Field(min_length=1)]  # the members take turns


@dataclass(frozen=True, config=STRICT)
class LessonsConfig:
    """The made-up rows."""

    per_row: PositiveInt  # of training
    least: PositiveInt
    most: PositiveInt
    swap: Chance  # each row draws, up to this, the chance that a cell comes from another row
    real_share: Chance  # of a student's rows are real ones, with their own labels


@dataclass(frozen=True, config=STRICT)
class StudentConfig(LearnerConfig):
    steps: PositiveInt
    cooling: Part  # the share of the steps over which the rate falls to 0


@dataclass(frozen=True, config=STRICT)
class DistillingConfig:
    folds: Annotated[int, Field(ge=2)]  # each member of the teacher holds one out, to stop on
    most_rows: Annotated[int, Field(ge=100)]
    most_features: PositiveInt  # of a wider table, those are kept that a first LightGBM gains most from
    weak_evidence: list[float]  # features that help the bag by fewer standard errors than one of these form a group,
    group_evidence: float  # which is left out unless it helps the teacher by more than so many,
    group_gain: NonNegativeFloat  # or by more than this share of its loss
    bag: BagConfig
    boosters: BoostersConfig
    lessons: LessonsConfig
    student: StudentConfig


@dataclass(frozen=True, config=STRICT)
class GlassConfig:
    concepts: NonNegativeInt  # at most
    fan_in: Annotated[int, Field(ge=2)]  # the most features that a concept hears
    thinning: tuple[Chance, Part]  # between these shares of its steps, the student is thinned to the two limits
    thinning_penalty: NonNegativeFloat  # the channel penalty meanwhile
    # What a part must gain to stay: a share of the teacher's loss, times 1 + few_rows / rows.
    concept_price: NonNegativeFloat
    channel_price: NonNegativeFloat
    feature_price: NonNegativeFloat
    few_rows: NonNegativeInt
    twins: Part  # two concepts that correlate so much become one
    mending_steps: PositiveInt  # after each cut below the limits
    polishing_steps: PositiveInt  # at the end
    mending_pace: Part  # the share of the student's rate, for both

    def __post_init__(self) -> None:
        if self.thinning[0] >= self.thinning[1]:
            raise VotenError(f"model.glass.thinning must start before it ends, unlike {list(self.thinning)}.")
