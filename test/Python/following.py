"""Follows advice. The judge's Python also runs this, and has no pytest."""

import jax
import jax.numpy as jnp

import ebb
from steps import peak


def shape(*extents):
    return jax.ShapeDtypeStruct(extents, jnp.float32)


def get(source, kind):
    """`source` is a report or a miss."""
    found = [one for one in source.advice if one.kind == kind]
    assert len(found) == 1, source
    assert str(found[0]) in str(source).rpartition("what would help:")[2]
    return found[0]


def miss(function, *args, **options):
    try:
        ebb.jit(function, **options).lower(*args)
    except ebb.BudgetError as error:
        return error
    raise AssertionError("the budget is met")


def follow(function, args, kind, **options):
    """Checks that the advice of a miss saves about what it promises, met or not."""
    error = miss(function, *args, **options)
    advice = get(error, kind)
    try:
        after = peak(ebb.jit(function, **options | advice.options), *args)
    except ebb.BudgetError as again:
        after = again.least_bytes
    saved = error.least_bytes - after
    assert abs(saved / advice.bytes - 1) < 0.15, error
    return advice
