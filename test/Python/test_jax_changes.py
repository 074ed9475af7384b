"""A later JAX changes a private part: the step either works, or fails clearly with nothing lost."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import jax
import jax.extend.core.primitives
import jax.extend.mlir.ir
import jax.numpy as jnp
import numpy as np
import pytest
from jax._src import ad_checkpoint, config, pjit
from jax._src.interpreters import pxla
from jax.ad_checkpoint import checkpoint_name

import ebb
from ebb import _internals
from steps import assert_close


class Seen:
    """An object as ebb alone sees it, since JAX needs its own parts to work. None removes one."""

    def __init__(self, original, **changes):
        vars(self).update(_original=original, _changes=changes)

    def __getattr__(self, name):
        is_ebb = sys._getframe(1).f_globals["__name__"].startswith("ebb.")
        if not is_ebb or name not in self._changes:
            return getattr(self._original, name)
        if self._changes[name] is None:
            raise AttributeError(name)
        return self._changes[name]


def change_module(module, **changes):
    def apply(monkeypatch):
        seen = Seen(sys.modules[module], **changes)
        monkeypatch.setitem(sys.modules, module, seen)
        parent, _, name = module.rpartition(".")
        monkeypatch.setattr(sys.modules[parent], name, seen)

    return apply


def change_attribute(owner, name, change=None):
    def get(self, attribute):
        value = getattribute(self, attribute)
        if attribute != name or not sys._getframe(1).f_globals["__name__"].startswith("ebb."):
            return value
        if change is None:
            raise AttributeError(name)
        return change(value)

    getattribute = owner.__getattribute__
    return lambda monkeypatch: monkeypatch.setattr(owner, "__getattribute__", get)


def lengthen_the_answer_to_a_miss(monkeypatch):
    kind = type(jax.jit(abs))
    get_miss = kind._cache_miss.__get__
    longer = property(lambda self: lambda *args: (*get_miss(self)(*args), None))
    monkeypatch.setattr(kind, "_cache_miss", longer)


def ignore_the_module(monkeypatch):
    initialize = pxla.MeshComputation.__init__

    def keep_elsewhere(self, *args, **kwargs):
        initialize(self, *args, **kwargs)
        self.module = self._hlo

    monkeypatch.setattr(pxla.MeshComputation, "__init__", keep_elsewhere)
    monkeypatch.setattr(pxla.MeshComputation, "stablehlo", lambda self: self.module)


def drop_lowering_parameters(monkeypatch):
    lower = jax.stages.Traced.lower
    monkeypatch.setattr(jax.stages.Traced, "lower", lambda self: lower(self))


OF_CALLS = {
    "no fast path": change_module(pjit.__name__, _get_fastpath_data=None),
    "a new parameter": change_module(pjit.__name__, _get_fastpath_data=lambda *, new: None),
    "other data": change_module(pjit.__name__, _get_fastpath_data=lambda **_: "data"),
    "no cache keys": change_module(pxla.__name__, JitGlobalCppCacheKeys=None),
    "no sharder": change_module(pxla.__name__, cc_shard_arg=None),
    "no registry": change_module("jax._src.tree_util", dispatch_registry=None),
    "no extension": change_module("jax._src.lib", _jax=None),
    "another answer to a miss": lengthen_the_answer_to_a_miss,
    "no trace state": change_module("jax._src.core", trace_state_clean=None),
    "no NaN check": change_module("jax._src.api_util", maybe_recursive_nan_check=None),
    "no placement": change_attribute(jax.stages.Traced, "_meta_tys_flat"),
    "no executable": change_attribute(jax.stages.Compiled, "_executable"),
    "no parameters": change_attribute(jax.stages.Compiled, "_params"),
    "no direct call": change_attribute(pxla.MeshExecutable, "unsafe_call"),
    "other results": change_attribute(
        pxla.MeshExecutable, "unsafe_call", lambda call: lambda *args: (call(*args), None)
    ),
}
OF_COMPILING = {
    "no lowering": change_attribute(jax.stages.Lowered, "_lowering"),
    "no module": change_attribute(pxla.MeshComputation, "_hlo"),
    "another module": ignore_the_module,
    "no devices": change_attribute(pxla.MeshComputation, "_device_list"),
    "no options": change_attribute(pxla.MeshComputation, "_compiler_options_kvs"),
    "no parser": change_module("jax.extend.mlir", ir=Seen(None)),
    "no lowering parameters": drop_lowering_parameters,
    "no name": change_module("jax.extend.core.primitives", name_p=None),
    "no name under remat3": change_module(ad_checkpoint.__name__, CheckpointName=None),
}


@pytest.fixture(autouse=True)
def forget_what_works():

    caches = _internals._can_dispatch, _internals._get_keeping_parameters
    for cache in caches:
        cache.cache_clear()
    yield
    for cache in caches:
        cache.cache_clear()


def update(state, power, *, scale):
    return {"x": scale * checkpoint_name(state["x"] ** power, "power")}, jnp.log(scale)


def test_this_jax_is_called_the_quick_way():
    assert _internals._can_dispatch()


@pytest.mark.parametrize("name", OF_CALLS)
def test_the_step_works_without_a_part_for_calls(monkeypatch, name):
    OF_CALLS[name](monkeypatch)
    step = ebb.jit(update, budget="1MB", static_argnums=1, donate_argnums=0)
    for power, size, device in (2, 3, 0), (2, 3, 0), (3, 3, 0), (2, 4, 0), (2, 4, 1):
        x = jax.device_put(np.arange(size, dtype=np.float32), jax.devices()[device]) + 0
        result, _ = step({"x": x}, power, scale=2.0)
        assert_close(result, {"x": 2 * np.arange(size) ** power})
        assert x.is_deleted() and result["x"].devices() == {jax.devices()[device]}
    assert _internals._can_dispatch() == (
        name in ("no trace state", "no NaN check", "no placement")
    )
    with pytest.raises(ebb.Error, match="outermost"):
        jax.grad(lambda scale: step({"x": 1.0}, 2, scale=scale)[1])(1.0)
    with jax.debug_nans(), pytest.raises(FloatingPointError):
        ebb.jit(jnp.log, budget="1MB")(-1.0)


@pytest.mark.parametrize("name", OF_COMPILING)
def test_a_part_for_compiling_is_missed_before_anything_is_donated(monkeypatch, name):
    x = jnp.ones(3)
    OF_COMPILING[name](monkeypatch)
    # A module that fits as written would not need replacing.
    monkeypatch.setattr(
        ebb._program.Program,
        "search",
        lambda self, budget: self.compile(replace(self.plain, module=self.text + "\n")),
    )
    step = ebb.jit(update, budget="1MB", keep="power", static_argnums=1, donate_argnums=0)
    with config.remat3(True), pytest.raises(ebb.Error, match=f"under JAX {jax.__version__}"):
        step({"x": x}, 2, scale=2.0)
    assert not x.is_deleted()


def test_the_import_needs_nothing_private():
    program = """if True:
        import builtins, jax

        def refuse(name, scope=None, *rest, load=builtins.__import__, **options):
            is_ebb = (scope or {}).get("__name__", "").startswith("ebb")
            if is_ebb and name.startswith(("jax._", "jax.ex", "jax.interpreters", "jaxlib")):
                raise ImportError(name)
            return load(name, scope, *rest, **options)

        builtins.__import__ = refuse
        import ebb
        assert ebb.jit(lambda x: x + 1, budget="1MB")(1) == 2
    """
    environment = os.environ | {"PYTHONPATH": str(Path(ebb.__file__).parents[1])}
    subprocess.run([sys.executable, "-B", "-c", program], env=environment, check=True)
