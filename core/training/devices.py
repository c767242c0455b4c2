"""Choosing a device, and feeding it without waiting for it."""

from dataclasses import replace

import torch
from torch import Tensor

from voten.config.schema import Config
from voten.errors import VotenError
from voten.progress import Progress
from voten.versions import require


def is_present(name: str) -> bool:
    if name == "auto":
        return True
    device = torch.device(name)
    counts = {"cpu": 1, "cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available())}
    return (device.index or 0) < counts[device.type]


def choose_device(name: str) -> torch.device:
    if not is_present(name):
        raise VotenError(f"This torch build finds no device '{name}'. Use device=cpu or device=auto.")
    if name == "mps":
        require(torch, "2.10", "has no gradient for embedding_bag on mps")
    return torch.device(("cuda" if torch.cuda.is_available() else "cpu") if name == "auto" else name)


def on_present_device(config: Config, progress: Progress) -> Config:
    """A saved run goes on where it began, or on the CPU if this machine has no such device."""
    if is_present(config.device):
        return config
    progress.notice(f"This run has device={config.device}, which torch does not find here. The CPU takes its place.")
    return replace(config, device="cpu")


def sent(tensor: Tensor, device: torch.device) -> Tensor:
    """`tensor.to(device)`, but the host goes on while the device catches up. On mps that would not be safe."""
    if device.type == "cuda":
        tensor = tensor.pin_memory()
    return tensor.to(device, non_blocking=device.type != "mps")
