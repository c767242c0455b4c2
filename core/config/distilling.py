"""The settings of distilling: a bag of networks and some boosted trees teach the readable model or the dense one."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from voten.config.strict import STRICT
from voten.errors import VotenError

Chance = Annotated[float, Field(ge=0, lt=1)]
Part = Annotated[float, Field(gt=0, le=1)]


@dataclass(frozen=True, config=STRICT)
class BagConfig:
    members: PositiveInt
    most_steps: PositiveInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat
    step_penalty: NonNegativeFloat  # draws each step of a number's curve towards 0
    channel_penalty: NonNegativeFloat  # draws each channel's standard deviation towards 0
    concept_dropout: Chance


@dataclass(frozen=True, config=STRICT)
class BoostersConfig:
    members: NonNegativeInt
    rounds: PositiveInt
    patience: PositiveInt
    learning_rate: PositiveFloat
    row_share: Part  # that each tree sees


@dataclass(frozen=True, config=STRICT)
class TransferConfig:
    """The made-up rows."""

    per_row: PositiveInt  # of training
    least: PositiveInt
    most: PositiveInt
    swap: Chance  # each row draws, up to this, the chance that a cell comes from another row
    real_share: Chance  # of a student's rows are real ones, with their own labels

    def count(self, training_rows: int) -> int:
        return min(max(self.per_row * training_rows, self.least), self.most)


@dataclass(frozen=True, config=STRICT)
class StudentConfig:
    """The dense network."""

    concepts: NonNegativeInt
    steps: PositiveInt
    # The keys of `ignored.ALSO_SET` set these too:
    feature_knots: Annotated[int, Field(ge=2, le=4096)]
    concept_knots: Annotated[int, Field(ge=3, le=255)]
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat
    channel_penalty: NonNegativeFloat

    def __post_init__(self) -> None:
        if self.concept_knots % 2 == 0:
            raise VotenError(f"concept_knots must be odd, so that one lies at 0, and {self.concept_knots} is not.")


@dataclass(frozen=True, config=STRICT)
class DistillingConfig:
    most_rows: Annotated[int, Field(ge=100)]
    most_features: PositiveInt  # of a wider table, those are kept that a first LightGBM gains most from
    weak_evidence: list[float]  # features that help the bag by fewer standard errors than one of these may be left out
    bag: BagConfig
    boosters: BoostersConfig
    lessons: TransferConfig
    student: StudentConfig
    teacher: str | None = None  # MODULE:CLASS: a scikit-learn estimator, in place of the bag and the boosters


@dataclass(frozen=True, config=STRICT)
class GlassConfig:
    """The readable model."""

    concepts: NonNegativeInt  # interactions, at most
    fan_in: Annotated[int, Field(ge=2)]  # columns in an interaction, at most. No kind has over three
    knots: Annotated[int, Field(ge=2, le=4096)]  # of a curve, at most
    link: Literal["auto", "identity", "log"]  # of a quantity whose objective has none of its own
    # What must be gained on held-out rows, as shares of the loss: by an interaction, by each of its columns, and by a
    # feature's curve.
    concept_price: NonNegativeFloat
    channel_price: NonNegativeFloat
    feature_price: NonNegativeFloat
