"""One network on four devices, sharded in each of the ways that JAX offers."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

from steps import descend, normal

LAYERS, BATCH, WIDTH = 5, 1024, 16
MESH = Mesh(np.array(jax.devices()).reshape(2, 2), ("data", "model"))
# A gain that is replicated, and two matrices that are sharded both ways.
SPECS = [(P(), P("data", "model"), P("model", "data"))] * LAYERS, P("data")


def make_args(mesh=MESH, batch=BATCH, width=WIDTH):
    shapes = (width,), (width, 4 * width), (4 * width, width)
    weights = [tuple(normal(*shape, seed=i) for shape in shapes) for i in range(LAYERS)]
    shardings = jax.tree.map(partial(NamedSharding, mesh), SPECS)
    return jax.device_put((weights, normal(batch, width)), shardings)


def local_layer(w, x):
    gain, up, down = w
    h = jnp.tanh((x * gain) @ lax.all_gather(up, "data", axis=0, tiled=True))
    return x + lax.psum(h @ lax.all_gather(down, "data", axis=1, tiled=True), "model")


def local_layers(weights, x):
    for w in weights:
        x = local_layer(w, x)
    return x


def local_loss(weights, x):
    return lax.pmean(jnp.mean(local_layers(weights, x) ** 2), "data")


def automatic_loss(weights, x):
    for gain, up, down in weights:
        h = jnp.tanh((x * gain) @ up)
        x = x + lax.with_sharding_constraint(h, NamedSharding(MESH, P("data", "model"))) @ down
    return jnp.mean(x**2)


def shard(function, in_specs=SPECS, out_specs=P(), mesh=MESH, **options):  # noqa: B008
    return jax.shard_map(function, mesh=mesh, in_specs=in_specs, out_specs=out_specs, **options)


def loss_outside(weights, x, mesh=MESH):
    return jnp.mean(shard(local_layers, out_specs=P("data"), mesh=mesh)(weights, x) ** 2)


def region_per_layer(weights, x):
    for w in weights:
        x = jnp.sin(shard(local_layer, (SPECS[0][0], P("data")), P("data"))(w, x))
    return jnp.mean(x**2)


def partly_manual(weights, x):
    def loss(weights, x):
        for gain, up, down in weights:
            x = x + jnp.tanh((x * gain) @ up) @ down
        return lax.pmean(jnp.mean(x**2), "data")

    return shard(loss, (P(), P("data")), axis_names={"data"})(weights, x)


def stack(weights):
    return jax.tree.map(lambda *ws: jnp.stack(ws), *weights)


def scan_inside(weights, x):
    x, _ = lax.scan(lambda x, w: (local_layer(w, x), None), x, stack(weights))
    return lax.pmean(jnp.mean(x**2), "data")


def scan_outside(weights, x):
    layer = shard(local_layer, (SPECS[0][0], P("data")), P("data"))
    return jnp.mean(lax.scan(lambda x, w: (layer(w, x), None), x, stack(weights))[0] ** 2)


def three_steps(weights, x):
    return lax.scan(lambda w, _: descend(shard(local_loss))(w, x), weights, length=3)


STEPS = {
    "gradient of a region": descend(shard(local_loss)),
    "loss outside": descend(loss_outside),
    "step in a region": shard(descend(local_loss), out_specs=(SPECS[0], P())),
    "region per layer": descend(region_per_layer),
    "partly manual": descend(partly_manual),
    "scan inside": descend(shard(scan_inside)),
    "scan outside": descend(scan_outside),
    "gradient in a loop": three_steps,
    "automatic": descend(automatic_loss),
}
