"""All that ebb uses of JAX's private parts, which JAX 0.10 to 0.12 have in common.

JAX has no public way to change a module between lowering and compiling. The rest of a lowering
(callbacks, shardings, layouts, donation) is kept, so that a fitted step is called as any other is.
"""

import copy
import functools
import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import jax
from jax._src import (
    ad_checkpoint,
    api_util,
    config,
    core,
    dtypes,
    pjit,
    source_info_util,
    tree_util,
)
from jax._src.interpreters import mlir, pxla
from jax._src.lib import _jax, xla_client
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

T = TypeVar("T")

# Otherwise our frames would be among the source lines of each op.
source_info_util.register_exclusion(str(Path(__file__).parent) + "/")


def is_transforming() -> bool:
    return not core.trace_state_clean()


def recast(stage: Any, subclass: type[T]) -> T:
    """Returns a copy of one of JAX's stages as an instance of `subclass`."""
    result = object.__new__(subclass)
    for name in type(stage).__slots__:
        setattr(result, name, getattr(stage, name))
    vars(result).update(getattr(stage, "__dict__", {}))
    return result


# Lowering


@functools.cache
def _get_keeping_parameters(names: frozenset[str]) -> Any:
    """`checkpoint_name` leaves no trace in a module; this makes it an op that is marked."""

    def lower_name(context: Any, value: Any, *, name: str) -> list[Any]:
        if name not in names:
            return [value]
        kept = stablehlo.ConvertOp(value.type, value)
        kept.attributes["ebb.keep"] = ir.StringAttr.get(name)
        return [kept.result]

    rules: Any = ((ad_checkpoint.name_p, lower_name),)
    return mlir.LoweringParameters(override_lowering_rules=rules)


def lower(traced: Any, keep: frozenset[str], platforms: tuple[str, ...] | None) -> Any:
    parameters = _get_keeping_parameters(keep) if keep else None
    return traced.lower(lowering_platforms=platforms, _private_parameters=parameters)


def get_module(lowered: Any) -> Any:
    """Lowerings that JAX compiles only once share this object."""
    return lowered._lowering._hlo


def get_text(lowered: Any) -> str:
    return get_module(lowered).operation.get_asm(enable_debug_info=True, print_generic_op_form=True)


def parse(lowered: Any, text: str) -> Any:
    return ir.Module.parse(text, get_module(lowered).context)


def get_devices(lowered: Any) -> tuple[Any, ...]:
    """Empty if the mesh is abstract."""
    return tuple(lowered._lowering._device_list or ())


def count_devices(lowered: Any) -> int:
    return lowered._lowering.compile_args["num_devices"]


def get_compiler_options(lowered: Any) -> dict[str, Any]:
    return dict(lowered._lowering._compiler_options_kvs)


def count_captured_bytes(compiled: Any) -> int:
    """Newer versions pass the large arrays of a closure as arguments. This is per device."""
    arrays, shardings = compiled._params.const_args, compiled._executable._in_shardings
    return sum(
        math.prod(sharding.shard_shape(array.shape)) * array.dtype.itemsize
        for array, sharding in zip(arrays, shardings, strict=False)
    )


def replace(lowered: Any, module: Any, devices: Sequence[Any], options: dict[str, Any]) -> Any:
    """Returns a lowering that compiles `module` for `devices`, and is otherwise the same."""
    lowered = copy.copy(lowered)
    lowering = lowered._lowering = copy.copy(lowered._lowering)
    lowering._hlo = module
    lowering._executable = None
    lowering._compiler_options_kvs = tuple(options.items())
    lowering._device_list = xla_client.DeviceList(tuple(devices))
    lowering.compile_args = lowering.compile_args | {"backend": devices[0].client}
    return lowered


# Calling


def get_donated(jitted: Any) -> tuple[tuple[int, ...], tuple[str, ...]]:
    return jitted._jit_info.donate_argnums, jitted._jit_info.donate_argnames


def make_dispatcher(jitted: Any, eager: Callable[..., Any], miss: Callable[..., Any]) -> Any:
    """Returns the kind of C++ function that `jax.jit` does, so that a call costs the same.

    `miss` takes the calls that it has no executable for, and returns what `Call.run` does. `eager`
    takes those under `jax.disable_jit`.
    """

    def call(*args: Any, **kwargs: Any) -> tuple[Any, Any, bool]:
        result, shortcut = miss(*args, **kwargs)
        return result, shortcut, False

    return _jax.pjit(
        jitted.__name__,
        eager,
        call,
        jitted._jit_info.static_argnums,
        jitted._jit_info.static_argnames,
        pxla.JitGlobalCppCacheKeys(),
        tree_util.dispatch_registry,
        pxla.cc_shard_arg,
    )


@dataclass(frozen=True)
class Call:
    """A call of a `jax.jit` function, traced and with its arguments flattened."""

    jitted: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    parameters: Any
    leaves: list[Any]

    @staticmethod
    def trace(jitted: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> "Call":
        parameters, leaves = pjit._infer_params(jitted._fun, jitted._jit_info, args, kwargs)
        return Call(jitted, args, kwargs, parameters, leaves)

    @property
    def jaxpr(self) -> Any:
        return self.parameters.params["jaxpr"]

    def get_placement(self) -> Hashable:
        """Calls with the same jaxpr and the same placement can share an executable."""
        mesh = self.parameters.params["ctx_mesh"]
        return mesh, config.trace_context(), *map(pjit.convert_to_metaty, self.leaves)

    def run(self, compiled: Any) -> tuple[Any, Any]:
        """Returns the result, and what lets the dispatcher make such calls by itself, or None."""
        jaxpr, parameters = self.jaxpr, self.parameters
        if jaxpr.is_high and any(aval.is_high for aval in (*jaxpr.in_avals, *jaxpr.out_avals)):
            args, kwargs = parameters.in_tree.unflatten(self.leaves)
            return compiled(*args, **kwargs), None
        core.check_eval_args(self.leaves)
        executable = compiled._executable
        constants = compiled._params.const_args
        constants = executable.shard_const_args(constants) if constants else []
        try:
            results = executable.unsafe_call(*constants, *self.leaves)
        except dtypes.InvalidInputException as error:
            raise TypeError(*error.args) from None
        except api_util.InternalFloatingPointError as error:
            api_util.maybe_recursive_nan_check(error, self.jitted._fun, self.args, self.kwargs)
            raise
        tree = parameters.out_tree
        return jax.tree.unflatten(tree, results), pjit._get_fastpath_data(
            executable, tree, self.leaves, results, jaxpr.effects, jaxpr.consts, None, constants
        )
