"""Parameters that lie one after another in memory, so that they can be worked on as one."""

import torch
from torch import Tensor

Stack = list[Tensor]  # parameters `[..., column]` whose rows make one matrix


def flat(parts: list[Tensor]) -> Tensor:
    """All their numbers in turn: a view if they lie so, and else a copy."""
    parts = [part.detach() for part in parts if part.numel()] or parts[:1]
    if parts[0].is_cpu and all(map(_follows, parts, parts[1:])) and parts[-1].is_contiguous():
        return parts[0].detach().as_strided([sum(map(torch.numel, parts))], [1])
    return torch.cat([part.flatten() for part in parts])


def _follows(first: Tensor, second: Tensor) -> bool:
    together = first.untyped_storage().data_ptr() == second.untyped_storage().data_ptr()
    return together and first.is_contiguous() and second.storage_offset() == first.storage_offset() + first.numel()


def views_like(parts: list[Tensor], whole: Tensor) -> list[Tensor]:
    pieces = whole.flatten().split([part.numel() for part in parts])
    return [piece.view_as(part) for piece, part in zip(pieces, parts, strict=True)]


def gathered(parts: list[Tensor]) -> Tensor:
    """`flat`, of which the parameters then are views."""
    whole = flat(parts)
    for part, view in zip(parts, views_like(parts, whole), strict=True):
        part.data = view
    return whole
