"""Diffrax. Its default adjoint already has checkpoints, so the form by hand asks for fewer."""

import diffrax
import jax.numpy as jnp
import lineax
from jax import Array

from .common import KEY, Program, Tree, floats, gradient, mean_square, mlp, mlp_shapes

FIELD = diffrax.ODETerm(lambda t, y, params: mlp(params, y))
ARGS = mlp_shapes(128, 512, 128), floats(32768, 128)


def solve(by_hand: bool, terms: Tree, solver: Tree, y: Array, **options: Tree) -> Array:
    if by_hand:
        options["adjoint"] = diffrax.RecursiveCheckpointAdjoint(checkpoints=4)
    return mean_square(diffrax.diffeqsolve(terms, solver, 0, 1, y0=y, **options).ys)


def adaptive(by_hand: bool) -> Program:
    def loss(params: Tree, y: Array) -> Array:
        options = dict(dt0=None, stepsize_controller=diffrax.PIDController(1e-3, 1e-6))
        return solve(by_hand, FIELD, diffrax.Tsit5(), y, args=params, **options)

    return gradient(loss, *ARGS)


def fixed_step(by_hand: bool) -> Program:
    def heat(t: Array, u: Array, rate: Array) -> Array:
        neighbours = sum(jnp.roll(u, shift, axis) for shift in (-1, 1) for axis in (1, 2))
        return neighbours - 4 * u + rate * u * (1 - u)

    def loss(rate: Array, u: Array) -> Array:
        options = dict(dt0=1 / 256, max_steps=256, args=rate)
        return solve(by_hand, diffrax.ODETerm(heat), diffrax.Heun(), u, **options)

    return gradient(loss, floats(512, 512), floats(64, 512, 512))


def sde(by_hand: bool) -> Program:
    def loss(params: Tree, y: Array, key: Array) -> Array:
        noise = diffrax.ControlTerm(
            lambda t, y, params: lineax.DiagonalLinearOperator(0.1 * jnp.tanh(y)),
            diffrax.VirtualBrownianTree(0, 1, 1e-3, y.shape, key),
        )
        terms = diffrax.MultiTerm(FIELD, noise)
        return solve(by_hand, terms, diffrax.Euler(), y, dt0=1 / 256, max_steps=256, args=params)

    return gradient(loss, *ARGS, KEY)


PROGRAMS = {"diffrax_adaptive": adaptive, "diffrax_fixed_step": fixed_step, "diffrax_sde": sde}
