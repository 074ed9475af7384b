"""`ebb.jit_keras`."""

import warnings
from typing import Any

from ebb._core.errors import Error
from ebb._jit import jit


def jit_keras(model: Any, /, **options: Any) -> None:
    """Has `model.fit` and `model.train_on_batch` of a Keras 3 model stay within a memory budget.

    It may come before or after `model.compile`. Evaluation and prediction are left as they are.

    Args:
      model: A `keras.Model` on the JAX backend. It may have a `train_step` of its own.
      **options: Those of `ebb.jit`, such as `budget="8GiB"`.
    """
    import keras

    if not isinstance(model, keras.Model):
        raise TypeError(f"expected a keras.Model, not {model!r}")
    if keras.backend.backend() != "jax":
        raise Error("ebb needs Keras to run on JAX; set KERAS_BACKEND=jax before importing it")
    if getattr(keras.config, "is_nnx_enabled", bool)():
        raise Error(
            "in NNX mode Keras takes no other train_step; use ebb.jit in a loop of your own"
        )
    # A mistake in the options shows here, rather than in `model.fit`.
    jit(abs, **options)

    def make_train_function(force: bool = False) -> None:
        if model.train_function is not None and not force:
            return
        if model.run_eagerly:
            warnings.warn("the model runs eagerly, so ebb's budget does not hold", stacklevel=1)
            type(model).make_train_function(model, force)
            return
        # These are what Keras gives `jax.jit`.
        defaults: dict[str, Any] = {"donate_argnums": 0}
        if keras.distribution.distribution() is not None:
            defaults["out_shardings"] = None, model._get_state_sharding_spec()
        # Keras builds its loop around `train_step`, and must not put that under a `jit` of its own.
        step, is_jitted = model.train_step, model.jit_compile
        model.train_step, model.jit_compile = jit(step, **(defaults | options)), False
        try:
            type(model).make_train_function(model, force)
        finally:
            model.train_step, model.jit_compile = step, is_jitted

    model.make_train_function, model.train_function = make_train_function, None
