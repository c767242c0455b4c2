"""One teacher, and the models that learn from it or are compared with it."""

from dataclasses import asdict, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from voten.additive.axes import MEAN, MISSING, Batch
from voten.additive.effects import REACH
from voten.additive.model import Additive
from voten.additive.saving import pack, unpack
from voten.additive.terms import Sum, Term
from voten.columns.spellings import name_key
from voten.config.schema import Config, ModelConfig
from voten.data.dataset import Dataset
from voten.fitting.bag import fit_bag, member_hyperparameters
from voten.fitting.boosters import feature_gains
from voten.fitting.evidence import clusters
from voten.fitting.own_teacher import ask_estimator, named_teacher
from voten.fitting.side_by_side import side_by_side
from voten.fitting.stages import Stages, Stored
from voten.fitting.student import TransferSet, dense_student
from voten.fitting.teacher import TeacherOutputs, fit_teacher
from voten.fitting.terms.every_row import EveryRow
from voten.fitting.terms.learning import curve_logits, learn_terms
from voten.fitting.trained import Trained
from voten.fitting.training_set import TrainingSet
from voten.voting.learn.fused.curves import Array

if TYPE_CHECKING:
    from voten.voting.network import VotingNetwork

TIME_EVIDENCE = 4.0  # standard errors. Members share rows and stop on their folds, so chance alone often gives 3
LEAST_SPELLS = 16  # of time. Fewer cannot tell an effect from luck


class Distillation:
    def __init__(self, data: Dataset, config: Config, stages: Stages, estimator: Any = None) -> None:
        """A user's `estimator` teaches in place of the one that the config names, or of the bag and the boosters."""
        assert isinstance(config.model, ModelConfig)
        assert config.model.distilling
        self.data, self.config, self.stages, self.progress = data, config, stages, stages.progress
        self.settings, self.glass = config.model.distilling, config.model.glass
        self.estimator = named_teacher(name) if estimator is None and (name := self.settings.teacher) else estimator
        self.earlier_seconds = 0.0  # that an interrupted process gave the layered network

        self.progress.update("Training the bag", 0, None, "starting (the first run compiles its kernels)")
        rows = data.splits["train"].spread(self.settings.most_rows)
        alike = clusters(data, "train")
        alike = None if alike is None else alike[rows.numbers]
        training = TrainingSet.of(rows, data.encoding, config.seed, alike)
        self.folds = training.folds(in_time=bool(data.times))
        training = self._narrowed(training)
        if data.encoding.event and self.glass:  # the teacher takes the baseline hazard of a model of curves as known
            logits, own = (
                curve_logits(training, self.folds, self.glass),
                rows.narrowed(data.encoding.names, training.encoding.names),
            )
            training = TrainingSet.of(own, training.encoding, config.seed, alike, logits)
        self.training = self._without_idle_times(training)

    def _narrowed(self, training: TrainingSet) -> TrainingSet:
        most = self.settings.most_features
        if len(training.encoding.features) <= most:
            return training
        gains = self.stages.arrays(
            "features", lambda: {"gains": feature_gains(training, self.folds, self.settings.boosters, self.progress)}
        )["gains"]
        return self._with_demanded(training, np.argsort(np.argsort(-gains, kind="stable")) < most)

    def _with_demanded(self, training: TrainingSet, kept: Array) -> TrainingSet:
        return training.with_features(kept | np.isin(training.encoding.names, list(training.encoding.demanded)))

    def _without_idle_times(self, training: TrainingSet) -> TrainingSet:
        """The parts of the time by which rows are split can tell each day's luck. So each must prove itself first."""
        time = name_key((self.config.dataset.table and self.config.dataset.table.time) or "")
        of_time = np.array([name_key(x.date.column if x.date else x.name) == time for x in training.encoding.features])
        if not of_time.any() or training.clusters is None or len(np.unique(training.clusters)) < LEAST_SPELLS:
            return training

        def tried() -> dict[str, Array]:
            return {"agreement": fit_bag(training, self.folds, self.settings.bag, self.progress).agreement(training)}

        agreement = self.stages.arrays("times", tried)["agreement"]
        return self._with_demanded(training, ~of_time | (agreement >= min(TIME_EVIDENCE, agreement.max())))

    @cached_property
    def teacher(self) -> TeacherOutputs:
        valid = self.data.narrowed(self.training.encoding.names).splits["valid"].values
        if self.estimator is not None:
            return ask_estimator(self.estimator, self.training, valid, self.settings, self.stages)
        return fit_teacher(self.training, self.folds, valid, self.settings, self.stages, self.progress)

    def teacher_logits(self) -> Array:
        """For the validation rows, as are `guessing_logits`."""
        return self.training.in_units(self.teacher.valid_logits)

    def guessing_logits(self) -> Array:
        return self.training.in_units(np.tile(self.training.prior, (len(self.data.splits["valid"]), 1)))

    def bands(self) -> Sum | None:
        """The bag's mean effects with their bands, unless it has a single member.

        Members share most of their rows, so they differ less than models of fresh rows would: hence the jackknife.
        """
        if self.teacher.effects is None or len(self.teacher.effects) < 2:
            return None
        effects, folds = self.teacher.effects * self.training.scale, int(self.folds.max()) + 1
        basis = self.training.basis(member_hyperparameters(self.settings.bag, effects.shape[2]))[0]
        both = np.stack([effects.mean(0), REACH * effects.std(0, ddof=1) * (folds - 1) / folds**0.5])
        starts = basis.offsets[:-1][~basis.has_missing]
        both[:, starts + MISSING] = both[:, starts + MEAN]
        blocks = zip(basis.axes, np.split(both, basis.offsets[1:-1], axis=1), strict=True)
        return Sum(
            np.zeros(effects.shape[2]), tuple(Term(x.feature, (x,), mean, band=band) for x, (mean, band) in blocks)
        )

    def train(self, name: str) -> Trained:
        if name == "layered":
            from voten.fitting.layered import fit_layered

            fitting = self.stages.fitting(name, "Training the layered network")
            self.earlier_seconds = fitting.state.seconds
            return fit_layered(self.data, self.config, fitting)
        if name == "glass":
            return self._readable()
        network, parameters = self.stages.network(name, self._dense)
        return Trained(network, parameters, None, facts={"best_epoch": None})  # a student has no epochs

    def _readable(self) -> Trained:
        def learned() -> Stored:
            assert self.glass
            sampled = self.data.rest or len(self.training) < len(self.data.splits["train"])
            every_row = EveryRow(self.data, self.progress) if sampled else None
            model, ladder, logged = learn_terms(
                self.training, self.folds, self.teacher, self.glass, self.progress, every_row
            )
            encoding, valid = replace(self.data.encoding, log_link=logged), self.data.splits["valid"]
            batch = Batch.of(encoding.names, valid.values)
            errors = [
                encoding.objective.error(valid.exposed(x.total(batch)), valid.labels, valid.weights) for x in ladder
            ]
            described, arrays = pack(model)
            return {"terms": arrays}, [described, logged, errors, every_row and every_row.rows]

        arrays, (described, logged, errors, rows) = self.stages.stored("terms", learned)
        total = unpack(described, arrays["terms"])
        encoding = replace(self.data.encoding.keep(list(total.features)), log_link=logged)
        model = Additive.of(asdict(encoding), total.intercept, total.terms)
        added = [None, *(term.name for term in model.interactions)]
        ladder = [{"interactions": count, "error": x, "added": added[count]} for count, x in enumerate(errors)]
        parameters = sum(term.table.size for term in model.terms)
        facts = {"best_epoch": None, "ladder": ladder} | ({"streamed_rows": rows} if self.data.rest else {})
        return Trained(model, parameters, None, facts=facts)

    def _dense(self) -> "tuple[VotingNetwork, int]":
        """The frozen network in the labels' own units, and how many parameters learned it."""
        from voten.voting.glass import straighten
        from voten.voting.learn.fused.freezing import freeze
        from voten.voting.network import output_names
        from voten.voting.statistics import measure_votes, rescale_outputs

        transfer = TransferSet.of(self.training, self.teacher, self.settings)
        job = dense_student(transfer, self.settings.student)
        [learner], encoding = (
            side_by_side([job], "Training the dense network", self.progress),
            transfer.training.encoding,
        )
        network = freeze(learner, transfer.basis, encoding.names, output_names(encoding.classes, len(encoding.outputs)))
        rescale_outputs(
            network, self.training.scale, self.training.centre + self.training.scale * transfer.shift(learner)
        )
        straighten(network)
        rows = self.data.narrowed(network.features).splits["train"]
        measure_votes(network, rows.values, rows.own_weights)
        return network, learner.parameters
