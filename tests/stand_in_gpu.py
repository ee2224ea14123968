"""A device that computes on the CPU, and is as strict as CUDA about what lives where.

Its tensors say that they are on "meta", the one other device that every build of torch accepts.
They cannot meet a CPU tensor or a CPU generator in an operation, nor become NumPy arrays.
"""

import sys
from contextlib import ExitStack, contextmanager
from unittest import mock

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

DEVICE = torch.device("meta")
COPIES = {"_to_copy", "copy_", "_has_compatible_shallow_copy_type"}
INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}


class Resident(torch.Tensor):
    """A tensor on the device. `host` holds its values."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, host):
        dense = not host.is_sparse_csr
        layout = (
            {"strides": host.stride(), "storage_offset": host.storage_offset()} if dense else {}
        )
        with torch.inference_mode(host.is_inference()):
            tensor = cls._make_wrapper_subclass(
                cls, host.shape, dtype=host.dtype, device=DEVICE, **layout
            )
        tensor.host = host
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, arguments=(), options=None):
        return _run(operation, arguments, options or {})

    def tolist(self):
        return self.host.tolist()

    def numpy(self, force=False):
        if not force:
            raise TypeError("A tensor on the device must be copied to the CPU for NumPy.")
        return self.host.numpy(force=True)

    def __format__(self, specification):
        return format(self.host, specification)

    def __repr__(self):
        return f"Resident({self.host!r})"


def _leaves(values):
    """As torch's pytree functions would give them, which take most of a small test's time."""
    return [leaf for v in values for leaf in (_leaves(v) if type(v) in (list, tuple) else [v])]


def _mapped(function, value):
    if isinstance(value, list | tuple):
        return type(value)([_mapped(function, part) for part in value])
    return function(value) if isinstance(value, torch.Tensor) else value


def _on_host(value):
    return _mapped(lambda tensor: getattr(tensor, "host", tensor), value)


def _is_stray(value):
    """CUDA lets a CPU tensor with no dimensions pass as a number."""
    if isinstance(value, torch.Tensor):
        return not isinstance(value, Resident) and value.ndim > 0
    return isinstance(value, torch.Generator)


def _run(operation, arguments, options):
    name, leaves = operation.overloadpacket.__name__, _leaves((arguments, *options.values()))
    resident = any(isinstance(leaf, Resident) for leaf in leaves)
    target = options.get("device") or (DEVICE if resident else None)
    if not resident and target != DEVICE:
        return operation(*arguments, **options)
    # Indices may come from the CPU.
    checked = _leaves((arguments[0], arguments[2:])) if name in INDEXING else leaves
    if name not in COPIES and any(map(_is_stray, checked)):
        raise RuntimeError(f"{operation} mixes the CPU and the device.")
    host_options = {key: _on_host(value) for key, value in options.items()}
    if options.get("device"):
        host_options["device"] = torch.device("cpu")
    result = operation(*_on_host(arguments), **host_options)
    if operation._schema.is_mutable and isinstance(result, torch.Tensor):
        changed = options.get("out", arguments[0])
        if isinstance(changed, Resident) and torch.Tag.inplace_view in operation.tags:
            with torch._C._DisableTorchDispatch():
                changed.as_strided_(result.shape, result.stride())
        return changed
    if target != DEVICE:
        return result
    return _mapped(lambda t: Resident(t.resolve_conj()), result)


class Operations(TorchDispatchMode):
    """Sees the operations that make a tensor on the device from nothing, or from the CPU."""

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        return _run(operation, arguments, options or {})


class Constructors(TorchFunctionMode):
    """Handles what torch would build on "meta" without an operation, and so without values."""

    def __torch_function__(self, function, types, arguments=(), options=None):
        options, first = dict(options or {}), arguments[0] if arguments else None
        if function in (torch.tensor, torch.as_tensor) and str(options.get("device")) == "meta":
            return function(*arguments, **options | {"device": None}).to(DEVICE)
        if isinstance(first, Resident):
            if function is torch.sparse_csr_tensor:
                return Resident(function(*_on_host(arguments), **options))
            if function is torch.Tensor.new_tensor:
                return first.host.new_tensor(*arguments[1:], **options).to(DEVICE)
            if function in (torch.Tensor.__getitem__, torch.Tensor.__setitem__):
                index, *value = arguments[1:]
                index = tuple(map(_as_index, index)) if type(index) is tuple else _as_index(index)
                value = [v if torch.is_tensor(v) else first.new_full((), v) for v in value]
                return function(first, index, *value)
        return function(*arguments, **options)


def _as_index(index):
    return torch.as_tensor(index) if isinstance(index, list | range | np.ndarray) else index


@contextmanager
def stand_in_gpu():
    """Within this, `--device meta` takes the paths that CUDA does, in float32."""
    import svct_tools.physics.projector  # noqa: F401

    autocast = torch.autocast
    with ExitStack() as stack:
        for name, module in list(sys.modules.items()):
            if name.startswith("svct_tools.") and hasattr(module, "CSR_DEVICES"):
                stack.enter_context(mock.patch.object(module, "CSR_DEVICES", ("cpu", "meta")))
        stack.enter_context(
            mock.patch("torch.autocast", lambda *_, **__: autocast("cpu", enabled=False))
        )
        stack.enter_context(Constructors())
        stack.enter_context(Operations())
        yield DEVICE
