"""CPU kernels from a layer's parameters to its table, and back. `learn/tables.py` defines them."""

from typing import Any, NamedTuple

from voten.compiled.jit import helper, share_of, threaded
from voten.compiled.products import Matrix, multiply, transposed
from voten.compiled.vectors import larger, load, load_first, read, store, store_first, where_positive, zeros
from voten.voting.kernels.tiles import LANES, TILE, Array
from voten.voting.learn.layered.stages import Channels

LEAK = 0.01


class Sums(NamedTuple):
    """One way of a `Mixing`."""

    starts: Array
    sources: Array
    weights: Array


class Scaling(NamedTuple):
    functions: Array  # [slot, target]: the table without its factors
    factors: Array  # [voter, target]
    for_factors: Array


@helper
def _mixed(sums: Sums, result: int, matrix: Array, column: int) -> Any:
    total = zero = zeros(matrix, LANES)
    for entry in range(read(sums.starts, result), read(sums.starts, result + 1)):
        cell = read(sums.sources, entry) * matrix.shape[1] + column
        total += read(sums.weights, entry) * load_first(matrix, cell, zero, matrix.shape[1] - column)
    return total


@threaded
def build_table(thread: int, threads: int, sums: Sums, matrix: Array, scaling: Scaling, channels: Channels) -> None:
    (slots, width), lanes, zero = channels.table.shape, channels.strips.shape[2], zeros(matrix, LANES)
    for voter in range(*share_of(len(scaling.factors), thread, threads)):
        for slot in range(channels.offsets[voter], channels.offsets[voter + 1]):
            for strip in range(len(channels.strips)):
                for lane in range(0, lanes, LANES):
                    column = strip * lanes + lane
                    function = _mixed(sums, slot, matrix, column)
                    vote = function * load(scaling.factors, voter * width + column, zero)
                    store(scaling.functions, slot * width + column, function)
                    store(channels.table, slot * width + column, vote)
                    store(channels.strips, (strip * slots + slot) * lanes + lane, vote)


@threaded
def back_through_factors(thread: int, threads: int, scaling: Scaling, channels: Channels) -> None:
    """Add up the threads' gradients. That of the functions then takes their place."""
    (parts, slots, width), zero = channels.gradient.shape, zeros(channels.table, LANES)
    for voter in range(*share_of(len(scaling.factors), thread, threads)):
        for column in range(0, width, LANES):
            store(scaling.for_factors, voter * width + column, zero)
        for slot in range(channels.offsets[voter], channels.offsets[voter + 1]):
            for column in range(0, width, LANES):
                cell, own, pull = slot * width + column, voter * width + column, zero
                for part in range(parts):
                    pull += load(channels.gradient, part * slots * width + cell, zero)
                for_factor = load(scaling.for_factors, own, zero) + pull * load(scaling.functions, cell, zero)
                store(scaling.for_factors, own, for_factor)
                store(scaling.functions, cell, pull * load(scaling.factors, own, zero))


@threaded
def mix(thread: int, threads: int, sums: Sums, matrix: Array, out: Array) -> None:
    width = out.shape[1]
    for result in range(*share_of(len(out), thread, threads)):
        for column in range(0, width, LANES):
            store_first(out, result * width + column, _mixed(sums, result, matrix, column), width - column)


class Networks(NamedTuple):
    """The voters' networks of one layer. Flat arrays hold all their layers, each at its start."""

    widths: Array  # [layer + 1]
    parameters: Array  # each layer's weights `[voter, in, out]`, and then its biases `[voter, out]`
    starts: Array  # [layer]
    units: Array  # the values `[voter, knot, unit]` that go into each layer, and then those of the last
    unit_starts: Array  # [layer + 1]
    ones: Array
    voters: int
    knots: int


@helper
def _units(networks: Networks, flat: Array, voter: int, layer: int) -> Matrix:
    width = networks.widths[layer]
    return flat, networks.unit_starts[layer] + voter * networks.knots * width, width, 1


@helper
def _layer(networks: Networks, flat: Array, voter: int, layer: int) -> tuple[Matrix, Matrix]:
    start, ins, outs = networks.starts[layer], networks.widths[layer], networks.widths[layer + 1]
    return (flat, start + voter * ins * outs, outs, 1), (flat, start + (networks.voters * ins + voter) * outs, outs, 1)


@threaded
def run_networks(thread: int, threads: int, networks: Networks) -> None:
    knots, units, zero = networks.knots, networks.units, zeros(networks.units, TILE)
    for voter in range(*share_of(networks.voters, thread, threads)):
        for layer in range(len(networks.starts)):
            ins, outs = networks.widths[layer], networks.widths[layer + 1]
            (weights, biases), out = (
                _layer(networks, networks.parameters, voter, layer),
                _units(networks, units, voter, layer + 1),
            )
            multiply((networks.ones, 0, 0, 0), biases, out, knots, 1, outs, False)
            multiply(_units(networks, units, voter, layer), weights, out, knots, ins, outs, True)
            end = out[1] + knots * outs
            for cell in range(out[1], end if layer + 1 < len(networks.starts) else 0, TILE):
                value = load_first(units, cell, zero, end - cell)
                store_first(units, cell, larger(value * LEAK, value), end - cell)


@threaded
def back_through_networks(
    thread: int, threads: int, networks: Networks, for_units: Array, for_parameters: Array, room: Array
) -> None:
    """From the last part of `for_units`. `room` is `[thread, cell]`, for one transposed matrix of weights."""
    knots, units, zero, turned = networks.knots, networks.units, zeros(for_units, TILE), room[thread]
    for voter in range(*share_of(networks.voters, thread, threads)):
        for layer in range(len(networks.starts) - 1, -1, -1):
            ins, outs = networks.widths[layer], networks.widths[layer + 1]
            given, pulls = _units(networks, units, voter, layer), _units(networks, for_units, voter, layer + 1)
            for_weights, for_biases = _layer(networks, for_parameters, voter, layer)
            multiply(transposed(given), pulls, for_weights, ins, knots, outs, False)
            multiply((networks.ones, 0, 0, 0), pulls, for_biases, 1, knots, outs, False)
            if not layer:
                break
            for row in range(ins):
                for column in range(outs):
                    store(turned, column * ins + row, read(networks.parameters, for_weights[1] + row * outs + column))
            multiply(pulls, (turned, 0, ins, 1), _units(networks, for_units, voter, layer), knots, outs, ins, False)
            end = given[1] + knots * ins
            for cell in range(given[1], end, TILE):
                slope = where_positive(load_first(units, cell, zero, end - cell), 1, LEAK)
                store_first(for_units, cell, slope * load_first(for_units, cell, zero, end - cell), end - cell)
