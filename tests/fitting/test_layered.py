"""What `model=voten_tuned` adds to training: Muon, noise and a teacher."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from builders import LEVELS, frame_config, mixed_frame, random_network, random_rows
from voten.config.composer import compose_config
from voten.data.dataset import Rows
from voten.experiments.sweep import essentials
from voten.fitting.batches import Batches, Jitter, Target
from voten.fitting.layered_teacher import swapped, transfer_rows
from voten.fitting.models import fit_model, settled
from voten.fitting.trainers import VotingTrainer
from voten.objectives import Classes
from voten.progress import SILENT
from voten.training.muon import muon_step, orthogonalised
from voten.training.optimiser import Optimiser
from voten.voting.knots import FeatureKnots

TRAIN = replace(compose_config([]).train, learning_rate=0.1, weight_decay=0.5, muon_rate=0.02)


def by_singular_values(matrix):
    left, values, right = torch.linalg.svd(matrix / matrix.norm(), full_matrices=False)
    for _ in range(3):
        values = 3.4445 * values - 4.775 * values**3 + 2.0315 * values**5
    return left * values @ right


@given(rows=st.integers(1, 200), columns=st.sampled_from([1, 7, 64, 70, 128]), seed=st.integers(0, 99))
def test_orthogonalising_changes_only_the_singular_values_of_each_group_of_columns(rows, columns, seed):
    matrix = torch.randn(rows, columns, dtype=torch.float64, generator=torch.Generator().manual_seed(seed))
    expected = torch.cat([by_singular_values(group) for group in matrix.split(64, 1)], 1)
    torch.testing.assert_close(orthogonalised(matrix), expected)
    assert orthogonalised(matrix * 0).eq(0).all()


@pytest.mark.parametrize("shape", [(3, 1), (70, 7), (130, 70), (1000, 128)])
def test_muons_kernels_take_torchs_step(shape):
    in_torch = torch.randn(3, *shape, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    in_kernels = in_torch.float()
    for tensors in (in_torch, in_kernels):
        muon_step(*tensors, 0.05, 0.1)
    torch.testing.assert_close(in_kernels, in_torch.float(), atol=1e-4, rtol=1e-4)


def test_muon_steps_a_stack_as_one_matrix_and_leaves_the_rest_to_adamw():
    torch.manual_seed(0)
    parts = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in [(2, 5, 4), (6, 4), (3,)]]
    other, matrix, momentum = copy.deepcopy(parts[2]), torch.cat([parts[0].flatten(0, 1), parts[1]]).detach(), 0
    optimiser, adamw = Optimiser(parts, [parts[:2]], TRAIN), torch.optim.AdamW([other], 0.05, weight_decay=0.5)
    for gradient in torch.randn(3, 17, 4, dtype=torch.float64):
        parts[0].grad, parts[1].grad = gradient[:10].view(2, 5, 4).clone(), gradient[10:16].clone()
        parts[2].grad = other.grad = gradient[16, :3]
        optimiser.step(0.5)
        adamw.step()
        momentum = 0.85 * momentum + 0.15 * gradient[:16]
        matrix = matrix * (1 - 0.05 * 0.5) - 0.01 * 16**0.5 * by_singular_values(0.85 * momentum + 0.15 * gradient[:16])
    torch.testing.assert_close((torch.cat([parts[0].flatten(0, 1), parts[1]]), parts[2]), (matrix, other))


def test_noise_moves_numbers_along_their_knots_and_spares_levels_and_missing_values():
    rows = random_rows(4000, 0)
    basis = FeatureKnots.fit(rows, LEVELS, 101)
    placed, number = basis.place(rows), ~rows.isnan() & ~basis.categorical
    torch.manual_seed(0)
    moved = Jitter(basis)(placed, 0.01)
    assert torch.equal(moved[~number], placed[~number])
    assert (moved - placed)[number].std() == pytest.approx(1, abs=0.05)
    assert moved[number].min() == 2  # the first knot: before it lie the slots for "missing" and the mean


def test_swapped_cells_stay_in_their_columns():
    values = torch.arange(6000.0).view(2000, 3)
    torch.manual_seed(0)
    mixed = swapped(values, 0.3)
    assert torch.equal(mixed % 3, values % 3)
    assert (mixed != values).float().mean() == pytest.approx(0.3, abs=0.02)


def test_a_step_mixes_the_loss_on_labels_with_the_loss_against_the_teacher():
    network, values = random_network("table")
    network.layers[-1].constant.requires_grad_()
    labels, weights = torch.arange(len(values)) % 3, values[:, 0].abs()
    rows = Rows(values.numpy(), labels.numpy(), np.arange(len(values)), weights=weights.numpy())
    soft = torch.tensor([[1.0, 0.0, -2.0]], dtype=torch.float64)
    batches = Batches(network, rows, transfer=Rows(rows.values[:1], soft.numpy(), np.arange(1)))
    trainer = VotingTrainer(network, Target(Classes(3), rows), batches, rows, teacher_share=0.7)
    numbers = torch.tensor([5, 9, 4])
    logits = network(values[[5, 9, 4, 0]])
    own = (F.cross_entropy(logits[:3], labels[numbers], reduction="none") * weights[numbers]).mean()
    imitating = -(soft.softmax(1) * logits[3].log_softmax(0)).sum()
    torch.testing.assert_close(trainer.step(numbers, done=0.0, share=0.5), 0.5 * (0.3 * own + 0.7 * imitating))


@pytest.mark.parametrize("task", ["classes", "quantity"])
def test_a_network_learns_from_its_teacher_without_the_test_rows(task):
    frame = mixed_frame()
    if task == "quantity":
        frame["label"] = 1000 + 50 * frame["size [/cm]"] + 900 * (frame.colour == "red")
    settings = ["model.hidden=[8]", "model.teacher.share=0.999", "model.teacher.copies=2", "train.batch_size=32"]
    data, config = frame_config(
        frame, "model=voten_tuned", "train.learning_rate=0.1", "train.weight_decay=0", *settings
    )
    test = data.splits.pop("test")
    found = data.encoding.objective.scores(fit_model(data, config).model.logits(test.values), test.labels)
    assert found["auc" if task == "classes" else "r2"] > 0.9


def test_the_transfer_set_repeats_with_the_seed():
    data, config = frame_config(mixed_frame(200), "model=voten_tuned", "model.teacher.copies=2")
    first, again = (transfer_rows(data, config.model.teacher, 3, SILENT) for _ in range(2))
    assert first.labels.shape == (2 * len(data.splits["train"]), 3)
    torch.testing.assert_close(first.arrays(), again.arrays(), equal_nan=True, rtol=0, atol=0)


def test_a_data_sets_teacher_gives_way_to_the_users_keys_one_by_one():
    teacher = compose_config(["dataset=HG_small", "model=voten_tuned", "model.teacher.share=0.2"]).model.teacher
    assert (teacher.share, teacher.lightgbm.leaves, teacher.lightgbm.l2) == (0.2, 63, 1.0)


def test_without_settings_of_its_own_a_data_set_sizes_the_model():
    data, config = frame_config(mixed_frame(4000), "model=voten_tuned", "model.teacher.copies=5")
    model = settled(config, data, SILENT).model
    assert (model.legibility, model.teacher.share, model.teacher.copies) == (0, 0.5, 5)
    assert not settled(frame_config(mixed_frame(), "model=voten_auto")[1], data, SILENT).model.teacher.share
    covertype = compose_config(["dataset=CT", "model=voten_tuned"])
    assert settled(covertype, data, SILENT) == covertype


def test_a_sized_model_still_trains_on_the_direct_engine():
    data, config = frame_config(mixed_frame(4000), "model=voten_auto", "model.engine=direct", "train.epochs=3")
    config, test = settled(config, data, SILENT), data.splits["test"]
    assert config.model.noise
    assert data.encoding.objective.scores(fit_model(data, config).model.logits(test.values), test.labels)["auc"] > 0.9


def test_a_sweep_tells_sized_models_apart_by_what_the_user_set():
    words = [
        "model.teacher.share=0.1",
        "model.teacher.share=0.2",
        "model.teacher={share:0.3}",
        "model.teacher={share:0.4}",
    ]
    found = [essentials(compose_config(["model=voten_tuned", word])) for word in words]
    assert [settings["model.teacher.share"] for settings in found] == [0.1, 0.2, 0.3, 0.4]
