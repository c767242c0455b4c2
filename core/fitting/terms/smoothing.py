"""Each term's prior, chosen by the marginal likelihood of the real rows' labels: how smooth, how large, which jumps.

Near a fit, the log likelihood of a term's table `t` is `(score · t − t · information · t / 2) / noise`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
from scipy.sparse import csc_array, csr_array

from voten.additive.axes import Array, Knots, Levels, hats
from voten.fitting.terms.credibility import credible_block, first_block, held_out_level_gain
from voten.fitting.terms.losses import CrossEntropy, PartialLikelihood
from voten.fitting.terms.row_sums import crossed
from voten.fitting.terms.solving import Block, Fit, Part
from voten.fitting.terms.spaces import Family, Space

STRENGTHS = np.append(0, np.geomspace(0.5, 1e8, 40))  # a prior's variance over the error's, in its main direction
LOG_CHANCES = np.log(STRENGTHS[1:] ** -0.25 / np.sum(STRENGTHS[1:] ** -0.25))  # of those, if the term is real
FAINTEST = 0.01  # a direction of less strength is left out
JUMP_PRICE = 1.5  # in log evidence, on top of that of choosing its place
SHAPE_PRICE = 0.5  # for a curve to follow one of its pairs
MOST_JUMPS = 16
DIVERGED = 1.25  # times the loss
ROWS_PER_STRENGTH = 200  # of the prior that a curve starts with


@dataclass(frozen=True)
class Likelihood:
    """For one output. The neighbouring terms are free to give way, and all others stay as they are."""

    gram: Any  # [slot, slot]
    shared: Array  # [slot, direction]: its product with its own transpose is what the neighbours take of `gram`
    score: Array  # [slot]
    variances: Array  # [slot]: of the score, as the residuals show it
    noise: float

    def informed(self, tables: Array) -> Array:
        """The information times these, over the noise."""
        return np.asarray((self.gram @ tables - self.shared @ (self.shared.T @ tables)) / self.noise)


def neighbours(fit: Fit, space: Space) -> list[Part]:
    """The intercept, and the curves and formulas that could say some of the same."""
    lines = [part for part in fit.parts if len(part.space.axes) < 2 and part.space is not space]
    features = set(space.features)
    if len(space.axes) == 1:
        features.update(*(x.space.features for x in lines if features.intersection(x.space.features)))
    return [part for part in lines if features.issuperset(part.space.features)]


def likelihood(fit: Fit, space: Space, output: int, table: Array | None = None) -> Likelihood:
    """`table` is the term's own, if it is in the fit."""
    others, curvatures = neighbours(fit, space), fit.curvatures[output]
    blocks, gram = [part.blocks[output] for part in others], space.gram(curvatures)
    between = np.hstack([crossed(space.design, curvatures, x.space.design) @ x.blocks[output].basis for x in others])
    pull = np.concatenate(
        [x.space.by_slot @ fit.scores[output] @ y.basis - y.coefficients for x, y in zip(others, blocks, strict=True)]
    )
    score = space.design.T @ fit.scores[output]
    if table is not None:
        score, pull = score + gram @ table, pull + table @ between
    inverse = np.linalg.inv(np.linalg.cholesky(fit.gram(others, output) + np.eye(len(pull))))
    shared = between @ inverse.T
    return Likelihood(
        gram, shared, score - shared @ (inverse @ pull), *_noise(fit, space.design, output, gram.diagonal())
    )


def _noise(fit: Fit, design: csr_array, output: int, information: Array) -> tuple[Array, float]:
    """By the sandwich, which allows for uneven errors, for weights, and for rows that share their luck."""
    rows, scores = fit.rows, fit.scores[output]
    squares = csc_array((np.square(design.data), design.indices, design.indptr), design.shape[::-1])
    variances: Array = squares @ np.square(scores)
    if rows.clusters is not None:
        members = csr_array((scores, (rows.clusters, np.arange(len(rows)))))
        variances = np.maximum(variances, (members @ design).power(2).sum(0))
    variances = variances * len(rows) / max(len(rows) - fit.freedom, len(rows) / 10)
    shares = 1 / (information + information.mean())
    total = shares @ variances
    if isinstance(fit.loss, CrossEntropy | PartialLikelihood):  # labels that a fit has parted show no noise
        total = max(total, shares @ (squares @ (fit.curvatures[output] * rows.weights)))
    return variances, float(total / (shares @ information)) or fit.noise


def smoothed(fit: Fit, space: Space, part: Part | None = None, *, quickly: bool = False) -> Part:
    """The term with its best prior and the table that follows. `part` is the same term in the fit, if it is there.

    `quickly`, only the middle family of priors is tried.
    """
    families = space.families[-2:][:1] if quickly else space.families
    best = _best_levels if space.has_many_levels else partial(_best_waves, families=families)
    blocks, own = zip(*(best(fit, space, output, part) for output in range(len(fit.scores))), strict=True)
    evidence = np.sum(np.logaddexp(0, own) - np.log(2))  # a real term need not matter to every class
    return Part(space, blocks, float(evidence) * overlap(len(blocks)))


def _best_waves(
    fit: Fit, space: Space, output: int, part: Part | None, families: Sequence[Family]
) -> tuple[Block, float]:
    local = likelihood(fit, space, output, part.blocks[output].table if part else None)
    shapes = _shapes_of_pairs(fit, space, output)
    prices = np.append(_jump_prices(fit, space), [SHAPE_PRICE] * len(shapes))
    jumps = Jumps(local, np.column_stack([space.jumps, *shapes]), prices)
    _, basis, evidence = max((best_prior(local, space.waves(x), jumps, x.price) for x in families), key=lambda x: x[0])
    return _block(local, basis), evidence


def _best_levels(fit: Fit, space: Space, output: int, part: Part | None) -> tuple[Block, float]:
    _, noise = _noise(fit, space.design, output, space.design.T @ fit.curvatures[output])
    return credible_block(fit, space, output, part, noise)


def overlap(outputs: int) -> float:
    """Of several classes' logits, one is spare. So what is found for each alone adds up to too much."""
    return 1 - 1 / outputs if outputs > 1 else 1.0


def default_part(fit: Fit, space: Space, family: int = -1) -> Part:
    """The term with a prior of middling size, and no votes yet. By default it is of the roughest family."""
    if space.has_many_levels:
        return Part(space, tuple(first_block(fit, space, output) for output in range(len(fit.scores))))
    blocks = []
    for curvatures in fit.curvatures:
        waves = space.waves(space.families[max(family, -len(space.families))])
        strengths, turn = np.linalg.eigh(waves.T @ (space.gram(curvatures) @ waves))
        scale = (3 + len(fit.rows) / ROWS_PER_STRENGTH) / top if (top := strengths.max(initial=0)) > 0 else 0.0
        kept = scale * strengths > FAINTEST
        blocks.append(Block(waves @ turn[:, kept] * scale**0.5, np.zeros(kept.sum()), scale * strengths[kept], 0.0))
    return Part(space, tuple(blocks))


def widened(fit: Fit, part: Part, family: int = -1, size: float = 1.0) -> Part:
    """The same votes, under a prior that also allows so much of `default_part`'s."""
    if part.space.has_many_levels:
        return part
    blocks = (
        Block(
            np.hstack([own.basis, size * further.basis]),
            np.append(own.coefficients, further.coefficients),
            np.append(own.curvatures, size**2 * further.curvatures),
            own.noise,
        )
        for own, further in zip(part.blocks, default_part(fit, part.space, family).blocks, strict=True)
    )
    return Part(part.space, tuple(blocks), part.evidence)


def _jump_prices(fit: Fit, space: Space) -> Array:
    """A pair is likelier to step where its feature's own curve does."""
    chances, curves = [], {x.space.features: x for x in fit.parts if len(x.space.axes) == 1}
    for number, axis in enumerate(space.axes):
        spikes, steps = (x.shape[1] for x in space.jumps_along(number))
        own = np.ones(spikes + steps) / max(spikes + steps, 1)
        if len(space.axes) > 1 and steps and isinstance(axis, Knots | Levels) and (curve := curves.get(axis.features)):
            [line] = curve.space.axes
            rises = np.square(np.diff(hats(line, line.places(axis.points[axis.first :])) @ curve.table, axis=0)).sum(1)
            own = (own + np.append(np.zeros(spikes), rises / (rises.sum() or 1))) / 2
        chances.append(own)
    return np.asarray(JUMP_PRICE - np.log(reduce(np.kron, chances)))


def _shapes_of_pairs(fit: Fit, space: Space, output: int) -> list[Array]:
    """For a curve: the main shape of each pair along it, which it may take as it takes a jump.

    Where only one group of rows has a step, the pure pair gives the others a step back. The curve must undo that.
    """
    shapes, axis = [], space.axes[0]
    if len(space.axes) == 1 and isinstance(axis, Knots):
        for pair in (x for x in fit.parts if len(x.space.axes) == 2):
            for number, own in enumerate(pair.space.axes):
                if own.features == axis.features:
                    lines = np.moveaxis(pair.blocks[output].table.reshape(pair.space.weights.shape), number, 0)
                    sizes = np.sqrt(np.moveaxis(pair.space.weights, number, 0))
                    main = lines @ (np.linalg.svd(lines * sizes)[2][0] * np.sqrt(pair.space.margins[1 - number]))
                    shapes.append(space.purified((hats(own, own.places(axis.points)) @ main)[:, None])[:, 0])
    return [shape / np.abs(shape).max() for shape in shapes if shape.any()]


class Jumps:
    def __init__(self, local: Likelihood, tables: Array, prices: Array) -> None:
        self.tables, self.prices, self.informed = tables, prices, local.informed(tables)
        self.information = np.einsum("sj,sj->j", tables, self.informed)
        self.scores = local.score @ tables / local.noise
        # A jump that a few wild rows ask for has a wild score.
        seen, expected = np.stack([local.variances, local.noise * local.gram.diagonal()]) @ np.square(tables)
        self.doubts = np.maximum(1, seen / np.maximum(expected, 1e-300))


def best_prior(local: Likelihood, waves: Array, jumps: Jumps, price: float) -> tuple[float, Array, float]:
    """The greatest log evidence, the root of that prior's covariance, and the log of the Bayes factor.

    Jumps join one by one while they gain their price. All strengths of the waves are followed at once.
    """
    information, turn = np.linalg.eigh(waves.T @ local.informed(waves))
    information, waves = information.clip(0), waves @ turn
    scores, common = local.score @ waves / local.noise, waves.T @ jumps.informed
    variances = STRENGTHS[:, None] / (top if (top := information.max(initial=0)) > 1e-200 else np.inf)
    posterior = variances / (1 + variances * information)  # [strength, wave]
    evidence = (posterior @ np.square(scores) - np.log1p(variances * information).sum(1)) / 2
    evidence[1:] -= price

    left = jumps.information - posterior @ np.square(common)  # [strength, jump]: what the waves leave unexplained
    wanted = jumps.scores - (posterior * scores) @ common
    chosen: list[tuple[int, Array, Array]] = []  # each with its variance, and what it takes from the other jumps
    while len(chosen) < MOST_JUMPS and left.size:
        usable = left > 1e-9 * jumps.information.max()
        squares = np.square(wanted) / np.where(usable, left, np.inf)  # of their sizes, in standard errors
        trusted = np.maximum(1, squares / jumps.doubts)
        # Doubt bars a jump or shrinks it. It does not lower its evidence, or waves would be taken in its place.
        gains = (squares * (1 - 1 / trusted) - np.log(trusted)) / 2 - jumps.prices
        gained = np.where((trusted - 1 - np.log(trusted)) / 2 > jumps.prices, evidence[:, None] + gains, -np.inf)
        if gained.max() <= evidence.max():
            break
        jump = int(gained.max(0).argmax())
        column = jumps.informed[:, jump] @ jumps.tables - (posterior * common[:, jump]) @ common
        column -= sum(taken * taken[:, [jump]] for *_, taken in chosen)
        variance = (trusted[:, jump] - 1) / np.where(usable[:, jump], left[:, jump], np.inf)
        spread = np.sqrt(variance / trusted[:, jump])[:, None]
        chosen.append((jump, variance, column * spread))
        evidence = evidence + gains[:, jump]
        wanted = wanted - column * np.square(spread) * wanted[:, [jump]]
        left = left - np.square(column * spread)

    best = evidence.argmax()
    smooth = waves[:, variances[best] * information > FAINTEST] * np.sqrt(variances[best])
    root = np.column_stack([smooth, *(jumps.tables[:, x] * np.sqrt(variance[best]) for x, variance, _ in chosen)])
    return evidence[best], root, float(np.logaddexp.reduce(evidence[1:] + LOG_CHANCES))


def _block(local: Likelihood, root: Array) -> Block:
    curvatures, turn = np.linalg.eigh(root.T @ (local.gram @ root) / local.noise)
    root = root @ turn
    shared = local.shared.T @ root
    precision = np.diag(1 + curvatures) - shared.T @ shared / local.noise
    scale = np.sqrt(local.noise)
    return Block(root / scale, np.linalg.solve(precision, local.score @ root) / scale, curvatures.clip(0), local.noise)


def resmoothed(fit: Fit, parts: Sequence[Part]) -> Fit:
    """With new priors for these of its parts, and solved again."""
    return fit.with_parts([smoothed(fit, x.space, x) if x in parts else x for x in fit.parts]).solved()


def resmoothed_if_sound(fit: Fit, parts: Sequence[Part]) -> Fit:
    """Rows that a fit has driven far out have no curvature, so new priors overlook them, and may let them fly back."""
    other = resmoothed(fit, parts)
    return other if other.total <= DIVERGED * fit.expected_total else fit


def held_out_gain(fit: Fit, part: Part) -> float:
    """How much the term lowers the loss of each fold of real rows, when it is fitted to the other folds' labels.

    Its neighbours are fitted anew, with it and without it. Each of these fits is one Newton step.
    """
    if part.space.has_many_levels:
        return sum(held_out_level_gain(fit, part, x) for x in range(len(fit.scores))) * overlap(len(fit.scores))
    gain, others = 0.0, neighbours(fit, part.space)
    folds = [np.flatnonzero(fit.rows.folds == fold) for fold in np.unique(fit.rows.folds)]
    for output, (scores, curvatures) in enumerate(zip(fit.scores, fit.curvatures, strict=True)):
        directions = np.hstack([x.directions(output) for x in (*others, part)])
        present = [x.blocks[output].coefficients * (x in fit.parts) for x in (*others, part)]
        weighted = directions * np.sqrt(curvatures)[:, None]
        grams = np.array([own.T @ own for own in (weighted[x] for x in folds)])
        # The scores as they would be if these terms had no votes.
        pulls = np.array([scores[x] @ directions[x] for x in folds]) + grams @ np.concatenate(present)
        for size, sign in ((directions.shape[1], 1), (directions.shape[1] - len(present[-1]), -1)):
            gram, pull = grams[:, :size, :size], pulls[:, :size, None]
            fitted = np.linalg.solve(gram.sum(0) - gram + np.eye(size), pull.sum(0) - pull)
            gain += sign * np.sum(fitted * (pull - gram @ fitted / 2))
    return gain * overlap(len(fit.scores))
