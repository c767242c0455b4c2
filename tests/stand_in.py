"""A device that stands in for a GPU. Its tensors are the CPU's in disguise."""

from collections import Counter

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

aten, DEVICE = torch.ops.aten, torch.device("meta")
# Their results, or the shapes of those, depend on values that only the device has.
WAITING = {aten._local_scalar_dense, aten.nonzero, aten.equal, aten.masked_select, aten._unique2, aten.bincount}
INDEXING = {aten.index, aten.index_put, aten.index_put_}


class OnDevice(torch.Tensor):
    def __new__(cls, held):
        layout = {"strides": held.stride(), "storage_offset": held.storage_offset()}
        made = cls._make_wrapper_subclass(cls, held.shape, dtype=held.dtype, device=DEVICE, **layout)
        made.held = held
        return made

    @property
    def data(self):
        return self.detach()

    @data.setter
    def data(self, other):
        self.held = other.held

    def tolist(self):
        return self.cpu().tolist()

    def __repr__(self):
        return f"OnDevice({self.held})"

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        raise AssertionError(f"{operation} was called outside a StandIn")


class StandIn(TorchDispatchMode):
    """Refuses to mix devices, as CUDA does, and double precision, as MPS does. It counts the host's waits."""

    def __init__(self):
        super().__init__()
        self.waits = Counter()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs, kind = dict(kwargs or {}), operation.overloadpacket
        tensors = [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
        there = [x for x in tensors if isinstance(x, OnDevice)]
        here = [x for x in tensors if not isinstance(x, OnDevice) and x.dim()]
        ends_there = kwargs["device"] == DEVICE if kwargs.get("device") else bool(there)
        if kind in (aten._to_copy, aten.copy_):
            ends_there = ends_there if kind == aten._to_copy else isinstance(args[0], OnDevice)
            source = args[0 if kind == aten._to_copy else 1]
            crossing = isinstance(source, OnDevice) != ends_there
            self.waits[kind] += crossing and not (ends_there and kwargs.get("non_blocking"))
        elif there:
            assert not here or (kind in INDEXING and args[0].is_meta), f"{operation} mixes devices"
            masked = kind in INDEXING and any(x.dtype == torch.bool for x in tree_leaves(args[1]) if x is not None)
            counted = kind == aten.repeat_interleave and not kwargs.get("output_size")
            self.waits[kind] += kind in WAITING or masked or counted or bool(here)
        if kwargs.get("device"):
            kwargs["device"] = torch.device("cpu")
        args, kwargs = tree_map(lambda x: x.held if isinstance(x, OnDevice) else x, (args, kwargs))
        result = operation(*args, **kwargs)
        if not ends_there:
            return result
        wrappers = {id(x.held): x for x in there}  # an operation in place returns what it was given

        def wrapped(x):
            if not isinstance(x, torch.Tensor):
                return x
            assert x.dtype != torch.float64, f"{operation} makes float64 on the device"
            return wrappers[id(x)] if id(x) in wrappers and operation._schema.is_mutable else OnDevice(x)

        return tree_map(wrapped, result)
