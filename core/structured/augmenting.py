"""Small random changes to training images."""

import torch
from torch import Tensor


def augmented(images: Tensor, shift: int, *, mirror: bool) -> Tensor:
    """Each image moved by up to `shift` pixels, with its edge drawn out into the gap, and perhaps mirrored."""
    count, channels, height, width = images.shape
    rows, columns = (
        (torch.arange(size) + torch.randint(-shift, shift + 1, (count, 1))).clamp(0, size - 1)
        for size in (height, width)
    )
    if mirror:
        columns = torch.where(torch.rand(count, 1) < 0.5, columns.flip(1), columns)
    source = (rows[:, :, None] * width + columns[:, None]).view(count, 1, -1).expand(-1, channels, -1)
    return images.flatten(2).gather(2, source).view_as(images)
