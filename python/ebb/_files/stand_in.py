"""Makes a `Program` of a module, by a function that has the signature of its `main`."""

import inspect
import itertools
import keyword
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.mlir import ir
from jax.interpreters import mlir
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from ebb import _internals
from ebb._core.errors import Error
from ebb._core.options import Options
from ebb._files import signature
from ebb._files.formats import File, to_bytecode
from ebb._program import Program

# Each takes threads of its own.
_MAX_DEVICES = 4096
_DTYPES = [
    np.dtype(getattr(jnp, name))
    for name in dir(jnp)
    if re.fullmatch(r"bool|(u?int|b?float|complex)\d+(_e\w+)?", name)
]


@dataclass(frozen=True)
class _Path:
    """A key of a pytree that prints as the rest of an argument's name, such as `['w'][0]`."""

    text: str

    def __str__(self) -> str:
        return self.text


@jax.tree_util.register_pytree_with_keys_class
@dataclass
class _Argument:
    paths: tuple[_Path, ...]
    leaves: Any

    def tree_flatten_with_keys(self) -> tuple[Any, Any]:
        return list(zip(self.paths, self.leaves, strict=True)), self.paths

    @classmethod
    def tree_unflatten(cls, paths: Any, leaves: Any) -> "_Argument":
        return cls(paths, leaves)


@contextmanager
def open_program(file: File, options: Options, donated: Sequence[int]) -> Iterator[Program]:
    """`donated` are parameters to donate besides the file's own."""
    main = _find_main(file)
    # Such a call holds the address of an object in the process that wrote the file.
    if re.search(r"@(CustomSPMDPartitioning|InspectSharding)\b", str(file.module)):
        raise Error(f"{file.name} uses custom_partitioning, which only its own process can compile")
    mesh = Mesh(np.array(start_backend(file)), "devices")
    with jax.enable_x64(True):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Some donated buffers were not usable")
            traced, function = _trace(file, main, mesh, donated)
            program = Program(traced, options, module=to_bytecode(file.module), function=function)
        program.name = file.name
        _forget_mesh(program.lowered)
        yield program


@_internals._needed_to("compile a module from a file")
def _forget_mesh(lowered: Any) -> None:
    """JAX would try to state the shardings of the results in the mesh of the stand-in."""
    arguments = lowered._lowering.compile_args
    arguments["intermediate_shardings"] = arguments["intermediate_shardings"][:0]


def _find_main(file: File) -> Any:
    symbols = ir.SymbolTable(file.module.operation)
    if "main" not in symbols or not len(symbols["main"].regions[0].blocks):
        raise Error(f"{file.name} has no function @main for XLA to compile; is it cut off?")
    return symbols["main"]


def start_backend(file: File) -> list[Any]:
    """Returns as many devices as the module is for."""
    attributes = file.module.operation.attributes
    count, replicas = (
        attributes[key].value if key in attributes else 1
        for key in ("mhlo.num_partitions", "mhlo.num_replicas")
    )
    if replicas != 1:
        raise Error(f"{file.name} has {replicas} replicas, and ebb can compile only partitions")
    if not 1 <= count <= _MAX_DEVICES:
        raise Error(f"{file.name} is for {count} devices, and ebb takes 1 to {_MAX_DEVICES}")
    # This is too late only for a caller that has started JAX itself.
    with suppress(RuntimeError):
        jax.config.update("jax_num_cpu_devices", count)
    devices = jax.devices()
    if len(devices) < count:
        raise Error(
            f"{file.name} is for {count} devices, and JAX has {len(devices)} here; "
            "--device h100, or another card, compiles for any number"
        )
    return devices[:count]


def _trace(
    file: File, main: Any, mesh: Mesh, wanted: Sequence[int]
) -> tuple[Any, Callable[..., Any]]:
    """Returns the function that was traced too."""
    with file.module.context:
        dtypes = {str(mlir.dtype_to_ir_type(dtype)): dtype for dtype in _DTYPES}
    values = list(main.regions[0].blocks[0].arguments)
    results = [_get_shape(file, dtypes, kind) for kind in main.type.results]
    attributes = signature.get_attributes(main, "arg_attrs")

    arguments: dict[str, _Argument] = {}
    donated = []
    for root, group in itertools.groupby(values, lambda value: _get_name(value)[0]):
        members = list(group)
        name = root if root not in arguments else f"{root}_{members[0].arg_number}"
        paths = tuple(_Path(_get_name(value)[1]) for value in members)
        arguments[name] = _Argument(paths, [_get_shape(file, dtypes, v.type) for v in members])
        marks = [attributes[value.arg_number] for value in members]
        if len(arguments) - 1 in wanted:
            for mark in filter(lambda mark: not _is_donated(mark), marks):
                mark["jax.buffer_donor"] = ir.BoolAttr.get(True, main.context)
        if any(map(_is_donated, marks)):
            donated.append(len(arguments) - 1)
    if wanted and max(wanted) >= len(arguments):
        names = ", ".join(f"{index} is {name}" for index, name in enumerate(arguments))
        raise Error(f"{file.name} has no parameter {max(wanted)} to donate; {names[:300]}")
    signature.set_attributes(main, "arg_attrs", attributes)

    def function(*_: Any) -> list[Any]:
        # This tells JAX the devices, and leaves the shardings of the signature to the module.
        zero = jax.lax.with_sharding_constraint(False, NamedSharding(mesh, PartitionSpec()))
        return [jnp.full(result.shape, zero, result.dtype) for result in results]

    function.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in arguments]
    )
    jitted = jax.jit(function, keep_unused=True, donate_argnums=donated)
    return jitted.trace(*arguments.values()), function


def _is_donated(attributes: dict[str, Any]) -> bool:
    return "tf.aliasing_output" in attributes or "jax.buffer_donor" in attributes


def _get_name(value: Any) -> tuple[str, str]:
    """Returns the parameter that JAX's location names, and the path within it."""
    found = re.fullmatch(r'loc\("([A-Za-z_]\w*)([\[.].*)?"\)', str(value.location), re.ASCII)
    if not found or keyword.iskeyword(found[1]):
        return f"arg{value.arg_number}", ""
    return found[1], value.location.name_str[len(found[1]) :]


def _get_shape(file: File, dtypes: dict[str, Any], kind: Any) -> Any:
    if str(kind) == "!stablehlo.token":
        return jax.ShapeDtypeStruct((0,), bool)
    if not isinstance(kind, ir.RankedTensorType) or str(kind.element_type) not in dtypes:
        raise Error(f"{file.name}: @main takes or returns {kind}, which is no array of JAX's")
    if not kind.has_static_shape:
        raise Error(
            f"{file.name}: @main takes or returns {kind}, and memory depends on every size; "
            "export it with the shapes that it will be called with"
        )
    return jax.ShapeDtypeStruct(kind.shape, dtypes[str(kind.element_type)])
