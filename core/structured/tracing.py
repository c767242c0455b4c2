"""Follow any module's forward pass, and cast a shadow of each tensor that depends on its inputs.

The module computes what it always does. Operations are met as torch's functions, so it does not matter which layer
calls them, how often, or how it comes by its weights.
"""

import sys
import traceback
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary

from voten.errors import VotenError
from voten.structured.calls import DROPOUTS, FILLS, GATES, MOVES, Call, tensors_in
from voten.structured.rules import Rule
from voten.structured.shadows import Shadow, cast


@dataclass(frozen=True)
class Ruleless:
    """Stands for the shadow after an operation without a rule. It is an error only if it reaches the logits."""

    cause: str
    gate: bool = False  # as a factor, it is a constant


class Tracer(TorchFunctionMode):
    def __init__(self, model: nn.Module, rule: Rule, inputs: Tensor, shadow: Shadow) -> None:
        super().__init__()
        self.model, self.rule = model, rule
        self.known: Any = WeakIdKeyDictionary()
        self._keep(inputs, shadow)

    def shadow_of(self, logits: Tensor) -> Shadow:
        shadow = self._find(logits) or Ruleless("logits that do not come from the inputs by torch's functions")
        if isinstance(shadow, Ruleless):
            raise refusal(shadow.cause)
        return shadow

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        call = Call(func, args, kwargs or {})
        met = [shadow for shadow in map(self._find, call.tensors) if shadow]
        if not met or call.name in FILLS:
            return func(*args, **kwargs or {})
        if call.name in DROPOUTS:
            return call.args[0]

        first, shadows = call.args[0], [self._find(x) for x in call.operands]
        if call.name == "mul" and not isinstance(shadows[0], Shadow) and isinstance(first, Tensor):
            call.args = (first.clone(), *call.args[1:])  # the factor may be about to be overwritten
        version = getattr(first, "_version", None)
        result = func(*args, **kwargs or {})
        overwritten = version != getattr(first, "_version", None)
        if made := [first] if overwritten else [x for x in tensors_in(result) if x is not first]:
            for tensor, shadow in zip(made, self._follow(call, shadows, met, result, len(made)), strict=True):
                self._keep(tensor, shadow)
        if overwritten and first._base is not None:
            self._keep(first._base, Ruleless(f"{self._naming(call)}, which changes a part of a tensor in place"))
        return result

    def _follow(self, call: Call, shadows: list[Any], met: list[Any], result: Any, count: int) -> list[Any]:
        if call.name in GATES:
            return [Ruleless(self._naming(call), gate=True)]
        if call.name in MOVES and call.name != "getitem":  # other tensors only lend their shape or type
            met = [x for x in shadows if x]
        if call.name == "mul" and (any(isinstance(x, Shadow) for x in met) or not result.any()):  # or an empty state
            shadows = [None if isinstance(x, Ruleless) and x.gate else x for x in shadows]
            met = [x for x in shadows if x]
        if blocked := [x for x in met if isinstance(x, Ruleless)]:
            return [Ruleless(blocked[0].cause, all(isinstance(x, Ruleless) and x.gate for x in met))] * count
        if not met:
            return [None] * count
        with torch.enable_grad():
            found = cast(call, shadows, result, self.rule) if len(met) == sum(map(bool, shadows)) else None
        return found or [Ruleless(self._naming(call))] * count

    def _keep(self, tensor: Tensor, shadow: Shadow | Ruleless | None) -> None:
        self.known[tensor] = shadow, tensor._version

    def _find(self, value: Any) -> Shadow | Ruleless | None:
        shadow, version = self.known.get(value, (None, None)) if isinstance(value, Tensor) else (None, None)
        if shadow and version != value._version:
            return Ruleless("a tensor that is used again after a view of it was changed in place")
        return shadow

    def _naming(self, call: Call) -> str:
        """With the innermost of the model's layers that is running."""
        paths = {id(layer): path for path, layer in self.model.named_modules()}
        callers = (frame.f_locals.get("self") for frame, _ in traceback.walk_stack(sys._getframe()))
        layer = next((x for x in callers if isinstance(x, nn.Module) and id(x) in paths), self.model)
        return f"`{call.name}` in {layer_name(paths[id(layer)], layer)}"


def layer_name(path: str, layer: nn.Module) -> str:
    return f"{f'layer {path}' if path else 'the model'} ({type(layer).__name__})"


def refusal(cause: str) -> VotenError:
    return VotenError(f"This method has no rule for {cause}. `sensitivity` needs none.")
