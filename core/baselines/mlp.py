"""A plain MLP on standardised numbers and one-hot levels."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from voten.config.schema import MlpConfig

FARTHEST = 1e12  # standard deviations


class Mlp(nn.Module):
    """Each feature has an input that says "missing", and then one for its number or one for each level."""

    centre: Tensor
    scale: Tensor
    numeric: Tensor
    starts: Tensor

    def __init__(
        self, config: MlpConfig, levels: list[int | None], centre: Tensor, scale: Tensor, outputs: int
    ) -> None:
        super().__init__()
        self.sizes = [1 + (1 if count is None else count) for count in levels]
        layers: list[nn.Module] = []
        for inputs in [sum(self.sizes), *[config.width] * (config.depth - 1)]:
            layers += [linear := nn.Linear(inputs, config.width), nn.ReLU(), nn.Dropout(config.dropout)]
            nn.init.normal_(linear.weight, std=(2 / (inputs if len(layers) > 3 else len(levels))) ** 0.5)
        self.layers = nn.Sequential(*layers, nn.Linear(config.width, outputs))
        numeric, starts = (
            torch.tensor([count is None for count in levels]),
            F.pad(torch.tensor(self.sizes).cumsum(0), (1, -1)),
        )
        for name, tensor in {"centre": centre, "scale": scale, "numeric": numeric, "starts": starts}.items():
            self.register_buffer(name, tensor)

    def forward(self, values: Tensor) -> Tensor:
        """A level that training never saw sets no input."""
        missing = values.isnan()
        places = torch.where(missing, 0, 1 + torch.where(self.numeric, 0, values).nan_to_num(0.0).clamp(min=0)).long()
        amounts = torch.where(
            self.numeric, ((values - self.centre) / self.scale).clamp(-FARTHEST, FARTHEST), values >= 0
        )
        inputs = values.new_zeros(len(values), sum(self.sizes))
        logits: Tensor = self.layers(inputs.scatter_(1, self.starts + places, amounts.masked_fill(missing, 1.0)))
        return logits
