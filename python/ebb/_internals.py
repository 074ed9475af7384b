"""All that ebb uses of JAX's private parts.

JAX has no public way to change a module between lowering and compiling. The rest of a lowering
(callbacks, shardings, layouts, donation) is kept, so that a fitted step is called as any other is.

Any release of JAX may change these parts, so each is looked up where it is used, never on import.
A part that ebb needs for compiling then raises `Error`, which is before anything has run. The parts
that only make a call quicker are tried out first, and done without if they fail.
"""

import copy
import functools
import inspect
import logging
import math
import threading
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding

from ebb._core import interrupt
from ebb._core.errors import Error

T = TypeVar("T")

NEWEST_JAX = "0.12.2"
# What comes of using a part that has moved, or that takes other arguments.
_CHANGES = (AttributeError, ImportError, LookupError, TypeError)

_log = logging.getLogger("ebb")
_patching = threading.RLock()

# Otherwise our frames would be among the source lines of each op, which would be harmless.
with suppress(*_CHANGES):
    from jax.extend import source_info_util

    source_info_util.register_exclusion(str(Path(__file__).parent) + "/")


@contextmanager
def _needed_to(purpose: str) -> Iterator[None]:
    """Goes around code that runs nothing of the user's, whose errors must pass as they are."""
    try:
        yield
    except _CHANGES as error:
        raise Error(
            f"ebb cannot {purpose} under JAX {jax.__version__}, which has changed a private part "
            f"({type(error).__name__}: {error}). Upgrade ebb, or install jax=={NEWEST_JAX}."
        ) from error


def _assign(owner: Any, name: str, value: Any) -> Any:
    """Returns the old value. A plain assignment to a name that JAX has dropped would do nothing."""
    old = getattr(owner, name)
    setattr(owner, name, value)
    return old


@contextmanager
def _patch(owner: Any, name: str, value: Any) -> Iterator[None]:
    with _patching:
        old = _assign(owner, name, value)
        try:
            yield
        finally:
            setattr(owner, name, old)


@_needed_to("compile ahead of time")
def recast(stage: Any, subclass: type[T]) -> T:
    """Returns a copy of one of JAX's stages as an instance of `subclass`."""
    result = object.__new__(subclass)
    for name in getattr(type(stage), "__slots__", ()):
        setattr(result, name, getattr(stage, name))
    vars(result).update(getattr(stage, "__dict__", {}))
    return result


# Tracing


class _StandIn:
    """Unlike a `ShapeDtypeStruct`, it has the type that it is given."""

    def __init__(self, aval: Any, sharding: Any, layout: Any) -> None:
        self.aval, self.sharding, self.format = aval, sharding, layout


@_needed_to("trace with arguments on the host")
def make_stand_in(leaf: Any, sharding: Any, space: Any) -> Any:
    """Returns what traces as `leaf` would, if it were committed there."""
    from jax._src import core

    core.pytype_aval_mappings.setdefault(_StandIn, lambda stand_in: stand_in.aval)
    aval = core.update_aval_with_sharding(jax.typeof(leaf), sharding)
    return _StandIn(aval.update(memory_space=space), sharding, getattr(leaf, "format", None))


@_needed_to("read a traced step")
def get_bodies(op: Any) -> list[Any]:
    from jax.extend.core import jaxprs_in_params

    return list(jaxprs_in_params(op.params))


@_needed_to("read a traced step")
def is_backward(op: Any) -> bool:
    return "transpose(" in str(op.source_info.name_stack)


# Lowering


@functools.cache
def _get_keeping_parameters(names: frozenset[str]) -> Any:
    """`checkpoint_name` leaves no trace in a module; this makes it an op that is marked."""
    from jax.extend.core.primitives import name_p
    from jax.extend.mlir import ir
    from jax.extend.mlir.dialects import stablehlo
    from jax.interpreters import mlir

    @_needed_to("keep named values")
    def lower_name(context: Any, value: Any, *, name: str) -> list[Any]:
        if name not in names:
            return [value]
        kept = stablehlo.ConvertOp(value.type, value)
        kept.attributes["ebb.keep"] = ir.StringAttr.get(name)
        return [kept.result]

    rules: Any = ((name_p, lower_name),)
    return mlir.LoweringParameters(override_lowering_rules=rules)


def _keep_names_of_remat3(stack: ExitStack) -> None:
    """Under `jax_remat3` a name is an op of another kind, which JAX drops before it lowers."""
    from jax._src import ad_checkpoint, config
    from jax.extend.core.primitives import name_p

    def expand(self: Any, value: Any) -> Any:
        return name_p.bind(value, name=self.name)

    stack.enter_context(_patch(ad_checkpoint.CheckpointName, "expand", expand))
    # Newer versions have this too, for `checkpoint_name_fwd`.
    if other := getattr(ad_checkpoint, "CheckpointNameFwd", None):
        stack.enter_context(_patch(other, "expand", expand))
    # JAX caches a jaxpr without its names under the flag's value, so this avoids those entries.
    stack.enter_context(config.remat3(False))


def _lend_client(stack: ExitStack, client: Any) -> None:
    """A callback's lowering asks for the GPU's client, and would fail on finding the CPU's."""
    from jax._src.interpreters.mlir import ModuleContext

    get_backend, thread = ModuleContext.get_backend, threading.current_thread()

    def get_client(self: Any, optional: bool = False) -> Any:
        is_ours = threading.current_thread() is thread and not optional
        return client if is_ours else get_backend(self, optional)

    stack.enter_context(_patch(ModuleContext, "get_backend", get_client))


def _is_on_host(aval: Any) -> bool:
    return getattr(aval, "memory_space", None) == jax.memory.Space.Host


def _donate_within_memories(stack: ExitStack) -> None:
    """Unless all shardings are given, JAX lends a host's buffer to a result on the device too."""
    from jax._src.interpreters import mlir

    stack.enter_context(_patching)
    set_up = mlir._set_up_aliases
    signature = inspect.signature(set_up)

    @_needed_to("donate arguments on the host")
    def set_up_by_memory(*args: Any, **kwargs: Any) -> Any:
        given = signature.bind(*args, **kwargs).arguments
        for avals, name in ("avals_in", "arg_memory_kinds"), ("avals_out", "result_memory_kinds"):
            given[name] = [
                kind or ("pinned_host" if _is_on_host(aval) else "device")
                for aval, kind in zip_longest(given[avals], given[name] or ())
            ]
        return set_up(**given)

    stack.enter_context(_patch(mlir, "_set_up_aliases", set_up_by_memory))


def lower(traced: Any, keep: frozenset[str], gpu: Any = None) -> Any:
    """`gpu` is a described device to lower for, in place of the arguments' own."""
    options: dict[str, Any] = {}
    with ExitStack() as stack:
        if keep:
            with _needed_to("keep named values"):
                options["_private_parameters"] = _get_keeping_parameters(keep)
                inspect.signature(traced.lower).bind(**options)
                if getattr(jax.config, "jax_remat3", True):
                    _keep_names_of_remat3(stack)
        if any(map(_is_on_host, traced.jaxpr.in_avals)):
            with _needed_to("donate arguments on the host"):
                _donate_within_memories(stack)
        if gpu:
            options["lowering_platforms"] = ("cuda",)
            with _needed_to("lower for a described device"):
                _lend_client(stack, gpu.client)
        return traced.lower(**options)


@_needed_to("edit a module")
def import_mlir() -> tuple[Any, Any]:
    """Returns MLIR's `ir` and `passmanager`. JAX makes no promise that they stay where they are."""
    from jax.extend.mlir import ir, passmanager

    return ir, passmanager


@_needed_to("read a fitted module")
def parse(lowered: Any, text: str | bytes) -> Any:
    ir, _ = import_mlir()
    return ir.Module.parse(text, lowered.compiler_ir().context)


@_needed_to("find a step's devices")
def get_devices(lowered: Any) -> tuple[Any, ...]:
    """Empty if the mesh is abstract."""
    return tuple(lowered._lowering._device_list or ())


@_needed_to("find a step's devices")
def count_devices(lowered: Any) -> int:
    return lowered._lowering.compile_args["num_devices"]


@_needed_to("find a step's compiler options")
def get_compiler_options(lowered: Any) -> dict[str, Any]:
    return dict(lowered._lowering._compiler_options_kvs)


@_needed_to("find a step's arguments on the host")
def get_memory_kinds(traced: Any) -> list[str | None]:
    return [getattr(given.sharding, "memory_kind", None) for given in traced._meta_tys_flat]


@_needed_to("choose a default budget")
def count_device_arguments(traced: Any, lowered: Any) -> Counter[tuple[Any, Any]]:
    """Counts by shape and dtype the arguments in XLA's peak, but for those that are NumPy's."""
    # A token is an argument without a shape.
    used = [a for a in lowered._lowering.compile_args["global_in_avals"] if hasattr(a, "shape")]
    used = [a for a in used if not _is_on_host(a)]
    on_host = [given.aval for given in traced._meta_tys_flat if given.is_np_array]
    return Counter((a.shape, a.dtype) for a in used) - Counter((a.shape, a.dtype) for a in on_host)


@_needed_to("measure a step's arguments")
def count_captured_bytes(compiled: Any) -> int:
    """Newer versions pass the large arrays of a closure as arguments. This is per device."""
    arrays, shardings = compiled._params.const_args, compiled._executable._in_shardings
    return sum(
        math.prod(sharding.shard_shape(array.shape)) * array.dtype.itemsize
        for array, sharding in zip(arrays, shardings, strict=False)
    )


# Compiling


def _copy(lowered: Any) -> Any:
    lowered = copy.copy(lowered)
    lowered._lowering = copy.copy(lowered._lowering)
    return lowered


@_needed_to("compile a fitted module")
def replace_module(lowered: Any, module: Any) -> Any:
    """Returns a lowering that compiles `module`, and is otherwise the same."""
    lowered = _copy(lowered)
    _assign(lowered._lowering, "_hlo", module)
    if lowered.compiler_ir() is not module:
        raise AttributeError("a lowering no longer takes its module from _hlo")
    return lowered


@_needed_to("compile for a described device")
def replace_devices(lowered: Any, devices: Sequence[Any]) -> Any:
    """Returns a lowering that compiles for `devices`, which can run nothing."""
    from jax._src.lib import xla_client
    from jax._src.sharding_impls import GSPMDSharding

    def move_mesh(mesh: Any) -> Any:
        if not isinstance(mesh, Mesh) or mesh.empty:
            return mesh
        return Mesh(np.array(devices).reshape(mesh.axis_sizes), mesh.axis_names, mesh.axis_types)

    # JAX compares these with what XLA reports, which for such devices has no memory kind. The
    # module has the kinds already.
    def move(sharding: Any) -> Any:
        if isinstance(sharding, NamedSharding):
            return NamedSharding(move_mesh(sharding.mesh), sharding.spec)
        if isinstance(sharding, jax.sharding.Sharding):
            return GSPMDSharding(devices, sharding._to_xla_hlo_sharding(0))
        return sharding

    lowered = _copy(lowered)
    _assign(lowered._lowering, "_device_list", xla_client.DeviceList(tuple(devices)))
    old = lowered._lowering.compile_args
    new = {"backend": devices[0].client, "host_callbacks": []}
    new["context_mesh"] = move_mesh(old["context_mesh"])
    for name in "in_shardings", "out_shardings", "intermediate_shardings":
        new[name] = tuple(map(move, old[name]))
    if missing := new.keys() - old.keys():
        raise KeyError(min(missing))
    lowered._lowering.compile_args = old | new
    return lowered


def is_pgle_on() -> bool:
    """Whether JAX is asked for profile-guided latency estimation."""
    return bool(getattr(jax.config, "jax_enable_pgle", False)) or bool(
        getattr(jax.config, "jax_compilation_cache_expect_pgle", False)
    )


@contextmanager
def _without_pgle() -> Iterator[None]:
    with ExitStack() as stack:
        if is_pgle_on():
            with _needed_to("turn off profile-guided latency estimation"):
                from jax._src import config

                stack.enter_context(config.enable_pgle(False))
                stack.enter_context(config.compilation_cache_expect_pgle(False))
        yield


@contextmanager
def interruptible_compiles() -> Iterator[None]:
    """Only XLA's own part goes to another thread, since JAX's settings are those of a thread."""
    with ExitStack() as stack:
        # No other thread gets signals.
        if threading.current_thread() is threading.main_thread():
            with suppress(*_CHANGES):
                from jax._src import compiler

                name, own = "backend_compile_and_load", compiler.backend_compile_and_load
                _assign(compiler, name, functools.partial(interrupt.call, own))
                stack.callback(setattr, compiler, name, own)
        yield


def compile_without_pgle(lowered: Any, options: dict[str, Any]) -> Any:
    """With PGLE on, JAX turns CUDA graphs off for the sake of a profile that never comes here."""
    with _without_pgle():
        return lowered.compile(options)


# Calling


def is_transforming(arguments: Any) -> bool:
    try:
        from jax._src.core import trace_state_clean

        return not trace_state_clean()
    except _CHANGES:
        # This misses a call that depends on nothing traced, but such a call can simply run.
        return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(arguments))


def get_placement(traced: Any, leaves: list[Any]) -> Hashable:
    """Calls with the same jaxpr and the same placement can share an executable."""
    try:
        places = tuple(traced._meta_tys_flat)
    except _CHANGES:
        names = "sharding", "format", "committed"
        places = tuple(getattr(leaf, name, None) for leaf in leaves for name in names)
    return jax.sharding.get_mesh(), jax.config.jax_default_device, places  # type: ignore[attr-defined]


def translate(error: Exception, function: Any, args: Any, kwargs: Any) -> None:
    """Raises what `jax.jit` makes of an executable's error, if it makes anything of it."""
    kind = type(error).__name__
    if kind == "InvalidInputException":
        raise TypeError(*error.args) from None
    if kind == "InternalFloatingPointError":
        with suppress(*_CHANGES):
            from jax._src.api_util import maybe_recursive_nan_check

            maybe_recursive_nan_check(error, function, args, kwargs)
        raise FloatingPointError(f"invalid value encountered in {function.__name__}") from None


class DirectCall:
    """Runs an executable as `jax.jit` does, without the checks that `Compiled` repeats."""

    def __init__(self, traced: Any, compiled: Any) -> None:
        from jax._src.pjit import _get_fastpath_data

        executable, constants = compiled._executable, compiled._params.const_args
        self._constants = executable.shard_const_args(constants) if constants else []
        self._execute, self._tree = executable.unsafe_call, compiled.out_tree
        known = {
            "executable": executable,
            "out_tree": self._tree,
            "effects": traced.jaxpr.effects,
            "consts_for_constvars": traced.jaxpr.consts,
            "pgle_profiler": None,
            "const_args": self._constants,
        }
        # Versions differ in which of these they take.
        taken = inspect.signature(_get_fastpath_data).parameters
        self._get_shortcut = functools.partial(
            _get_fastpath_data, **{name: known[name] for name in known if name in taken}
        )

    def run(self, leaves: list[Any]) -> tuple[Any, Any]:
        """Returns the result, and what lets a dispatcher make such calls by itself, or None."""
        results, shortcut = self._execute(*self._constants, *leaves), None
        # The donated arguments are gone by now, so nothing may cost the caller the result.
        with suppress(Exception):
            shortcut = self._get_shortcut(args_flat=leaves, out_flat=results)
        return self._tree.unflatten(results), shortcut


def make_direct_call(traced: Any, compiled: Any) -> DirectCall | None:
    """Returns None if the step has to be called through `compiled`."""
    with suppress(*_CHANGES):
        # A value of a user's own type takes several buffers, which `Compiled` sorts out.
        has_own_types = any(a.is_high for a in (*traced.jaxpr.in_avals, *traced.jaxpr.out_avals))
        if not has_own_types and _can_dispatch():
            return DirectCall(traced, compiled)
    return None


def make_dispatcher(
    name: str,
    static: tuple[Sequence[int], Sequence[str]],
    eager: Callable[..., Any],
    miss: Callable[[Any], tuple[Any, Any]],
) -> Any:
    """Returns the kind of C++ function that `jax.jit` does, so that a call costs the same, or None.

    `miss` gets the `(args, kwargs)` of a call that it has no executable for, and returns what
    `DirectCall.run` does. `eager` takes the calls under `jax.disable_jit`, and those that
    `jax.debug_nans` repeats.
    """
    return _make_dispatcher(name, static, eager, miss) if _can_dispatch() else None


def _make_dispatcher(name: str, static: Any, eager: Any, miss: Any) -> Any:
    from jax._src.interpreters import pxla
    from jax._src.lib import _jax
    from jax._src.tree_util import dispatch_registry

    def call(*args: Any, **kwargs: Any) -> tuple[Any, Any, bool]:
        result, shortcut = miss((args, kwargs))
        return result, shortcut, False

    keys = pxla.JitGlobalCppCacheKeys()
    dispatcher: Any = _jax.pjit(
        name, eager, call, *static, keys, dispatch_registry, pxla.cc_shard_arg
    )
    dispatcher._fun = eager
    return dispatcher


@functools.cache
def _can_dispatch() -> bool:
    """Tries the quick way on a function of our own, where a failure costs nobody an argument."""

    def ebb_probe(x: Any, y: Any) -> Any:
        return {"difference": x - y}

    def miss(arguments: Any) -> tuple[Any, Any]:
        misses.append(None)
        traced = jitted.trace(*arguments[0])
        return DirectCall(traced, traced.lower().compile()).run(list(arguments[0]))

    jitted: Any = jax.jit(ebb_probe)
    misses: list[None] = []
    try:
        with (
            jax.set_mesh(None),
            jax.transfer_guard("allow"),
            jax.debug_key_reuse(False),
            _without_pgle(),
        ):
            x, y = jax.device_put((np.int32(5), np.int32(3)), jax.local_devices()[0])
            # The C++ side trusts the answer to a miss, and can crash on one of another form.
            theirs, ours = jitted._cache_miss(x, y), (*miss(((x, y), {})), False)
            if list(map(type, theirs)) == list(map(type, ours)):
                dispatcher = _make_dispatcher("ebb_probe", ((), ()), ebb_probe, miss)
                results = [int(dispatcher(*pair)["difference"]) for pair in ((x, y), (y, x))]
                if results == [2, -2] and len(misses) == 2:
                    return True
        reason = "its dispatcher works differently"
    except Exception as error:
        reason = f"{type(error).__name__}: {error}"
    _log.warning(
        "JAX %s has changed a private part (%s), so each call of ebb.jit spends longer in Python",
        jax.__version__,
        reason,
    )
    return False
