import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from voten.voting.kernels import lookup

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]


def case(sizes, targets, rows, seed, dtype=torch.float64):
    torch.manual_seed(seed)
    sizes = torch.tensor(sizes)
    offsets = torch.cat([torch.zeros(1, dtype=torch.long), sizes.cumsum(0)])
    position = torch.rand(rows, len(sizes), dtype=dtype) * (sizes + 1) - 1  # reaches past both ends
    position[::3] = position[::3].round()
    return torch.randn(int(offsets[-1]), targets, dtype=dtype), offsets, position


def by_formula(table, offsets, position):
    """Each knot weighs in with a hat function around it."""
    total = 0
    for voter in range(position.shape[1]):
        own = table[offsets[voter] : offsets[voter + 1]]
        inside = position[:, voter, None].clamp(0, len(own) - 1)
        total = total + (1 - (inside - torch.arange(len(own))).abs()).clamp(min=0) @ own
    return total


def with_gradients(function, table, offsets, position, weights):
    table, position = table.clone().requires_grad_(), position.clone().requires_grad_()
    result = function(table, offsets, position)
    return result, *torch.autograd.grad(result, (table, position), weights)


shapes = {
    "sizes": st.lists(st.integers(2, 9), min_size=1, max_size=20),
    "targets": st.sampled_from([1, 3, 7, 8, 9, 31, 32, 33, 64, 70]),
    "rows": st.sampled_from([1, 2, 127, 128, 129, 300, 1100]),
    "seed": st.integers(0, 99),
}


@given(**shapes)
def test_kernels_equal_the_formula_and_plain_torch(sizes, targets, rows, seed):
    table, offsets, position = case(sizes, targets, rows, seed)
    weights = torch.randn(rows, targets, dtype=torch.float64)
    fast = with_gradients(lookup.total, table, offsets, position, weights)
    plain = with_gradients(lookup.total_in_torch, table, offsets, position, weights)
    formula = with_gradients(by_formula, table, offsets, position, weights)
    smooth, inner = position != position.round(), (position != 0) & (position != offsets.diff() - 1)
    torch.testing.assert_close((*fast[:2], fast[2][inner]), (*plain[:2], plain[2][inner]))
    torch.testing.assert_close((*fast[:2], fast[2][smooth]), (*formula[:2], formula[2][smooth]))

    votes = lookup.votes(table, offsets, position)
    torch.testing.assert_close(votes.sum(1), formula[0])
    torch.testing.assert_close(lookup.weighted(table, offsets, position, weights), (votes * weights[:, None]).sum(2))
    torch.testing.assert_close(*(usage(table, offsets, position) for usage in (lookup.usage, lookup.usage_in_torch)))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("targets", [7, 64])
def test_single_precision_on_each_device(device, targets):
    inputs = (*case([5, 2, 17], targets, 200, 0, torch.float32), torch.randn(200, targets))
    expected = with_gradients(by_formula, *inputs)
    found = with_gradients(lookup.total, *(tensor.to(device) for tensor in inputs))
    torch.testing.assert_close([tensor.cpu() for tensor in found[:2]], list(expected[:2]), atol=1e-4, rtol=1e-4)


def test_the_slope_at_either_end_is_that_of_the_outer_piece_and_zero_beyond():
    table, offsets = torch.tensor([[1.0], [3.0], [8.0]]), torch.tensor([0, 3])
    position = torch.tensor([[-0.1], [0.0], [1.0], [2.0], [2.1]])
    value, _, slope = with_gradients(lookup.total, table, offsets, position, torch.ones(5, 1))
    assert value.flatten().tolist() == [1, 1, 3, 8, 8]
    assert slope.flatten().tolist() == [0, 2, 5, 5, 0]


@pytest.mark.parametrize("total", [lookup.total, lookup.total_in_torch])
@pytest.mark.parametrize("wild", [math.inf, -math.inf, 3e38, -3e38, 2.0**31, math.nan])
def test_no_position_reaches_outside_its_voters_slots(total, wild):
    fenced = torch.full((9, 8), math.nan)  # reading a neighbouring slot would poison the result
    fenced[3:6] = torch.tensor([1.0, 2.0, 3.0])[:, None]
    value, gradient, _ = with_gradients(total, fenced, torch.tensor([3, 6]), torch.tensor([[wild]]), torch.ones(1, 8))
    expected = math.nan if math.isnan(wild) else 3.0 if wild > 0 else 1.0
    torch.testing.assert_close(value, torch.full((1, 8), expected), equal_nan=True)
    assert gradient[3:6].ne(0).any()
    assert gradient[:3].eq(0).all()
    assert gradient[6:].eq(0).all()


def test_results_do_not_depend_on_the_thread_count_and_torch_keeps_its_own():
    inputs = (*case([9] * 5, 32, 700, 0, torch.float32), torch.randn(700, 32))
    before, results = torch.get_num_threads(), []
    try:
        for threads in (1, 2):
            torch.set_num_threads(threads)
            results.append(with_gradients(lookup.total, *inputs))
            assert torch.get_num_threads() == threads
    finally:
        torch.set_num_threads(before)
    torch.testing.assert_close(*results, rtol=0, atol=0)


def test_positions_of_the_wrong_width_are_refused():
    table, offsets, position = case([3, 3], 4, 5, 0)
    with pytest.raises(ValueError, match="Expected 2 columns"):
        lookup.total(table, offsets, position.repeat(1, 2))
