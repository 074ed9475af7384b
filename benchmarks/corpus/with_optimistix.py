"""Optimistix: a deep equilibrium model, differentiated through its iterations."""

import jax.numpy as jnp
import optimistix as optx
from jax import Array

from .common import Program, Tree, floats, gradient, mean_square, mlp, mlp_shapes


def equilibrium(by_hand: bool) -> Program:
    def loss(params: Tree, x: Array) -> Array:
        solution = optx.fixed_point(
            lambda z, params: jnp.tanh(mlp(params, z) + x),
            optx.FixedPointIteration(1e-3, 1e-3),
            jnp.zeros_like(x),
            params,
            adjoint=optx.RecursiveCheckpointAdjoint(4 if by_hand else None),
            throw=False,
        )
        return mean_square(solution.value)

    return gradient(loss, mlp_shapes(256, 1024, 256), floats(65536, 256))


PROGRAMS = {"optimistix_equilibrium": equilibrium}
