"""JAX MD: gradients through simulations, whose forces are gradients themselves."""

import jax
from jax import Array
from jax_md import energy, minimize, simulate, space

from .common import KEY, Function, Program, Tree, checkpoint_if, floats, gradient, mean_square


def run(by_hand: bool, step: Function, state: Tree, length: int) -> Tree:
    body = checkpoint_if(by_hand, lambda state, _: (step(state), None))
    return jax.lax.scan(body, state, length=length)[0]


def dynamics(by_hand: bool) -> Program:
    def loss(sigma: Array, positions: Array, key: Array) -> Array:
        displacement, shift = space.periodic(12.0)
        potential = energy.lennard_jones_pair(displacement, sigma=sigma)
        start, step = simulate.nve(potential, shift, 1e-3)
        return mean_square(run(by_hand, step, start(key, positions, kT=1.0), 12).momentum)

    return gradient(loss, floats(), floats(1024, 3), KEY)


def packing(by_hand: bool) -> Program:
    def loss(diameters: Array, positions: Array) -> Array:
        displacement, shift = space.periodic(40.0)
        potential = energy.soft_sphere_pair(displacement, sigma=diameters)
        start, step = minimize.fire_descent(potential, shift)
        return potential(run(by_hand, step, start(positions), 8).position)

    return gradient(loss, floats(2048), floats(2048, 2))


PROGRAMS = {"jax_md_dynamics": dynamics, "jax_md_packing": packing}
