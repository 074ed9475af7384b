"""OTT: Sinkhorn's algorithm."""

import jax.numpy as jnp
from jax import Array
from ott.geometry.pointcloud import PointCloud
from ott.solvers import linear
from ott.tools.sinkhorn_divergence import sinkhorn_divergence

from .common import Program, checkpoint_if, floats, gradient


def divergence(by_hand: bool) -> Program:
    def loss(x: Array, y: Array) -> Array:
        return sinkhorn_divergence(PointCloud, x, y, epsilon=0.1)[0]

    return gradient(loss, floats(16384, 64), floats(16384, 64))


def unrolled(by_hand: bool) -> Program:
    """Moves points along their transport plan, and differentiates through the iterations."""

    def move(x: Array, y: Array) -> Array:
        options = dict(implicit_diff=None, min_iterations=10, max_iterations=10)
        plan = linear.solve(PointCloud(x, y, epsilon=0.1), **options).matrix
        return (x + len(x) * plan @ y) / 2

    def loss(x: Array, y: Array) -> Array:
        for _ in range(4):
            x = checkpoint_if(by_hand, move)(x, y)
        return jnp.var(x)

    return gradient(loss, floats(4096, 64), floats(4096, 64))


PROGRAMS = {"ott_divergence": divergence, "ott_unrolled": unrolled}
PLAIN_ONLY = {"ott_divergence"}
