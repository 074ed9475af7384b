"""Haiku, and Jraph for graphs."""

import haiku as hk
import jax
import jax.numpy as jnp
import jraph
from jax import Array

from .common import KEY, Function, Program, Tree, cross_entropy, floats, ints, mean_square, training


def block(by_hand: bool, body: Function) -> Function:
    return hk.remat(body) if by_hand else body


def train(loss: Function, *batch: Tree) -> Program:
    model = hk.transform(loss)
    return training(model.apply, jax.eval_shape(model.init, KEY, *batch), KEY, *batch)


def perceiver(by_hand: bool) -> Program:
    def layer(latents: Array, x: Array) -> Array:
        x = hk.LayerNorm(-1, True, True)(x)
        attend = hk.MultiHeadAttention(4, 64, w_init=hk.initializers.VarianceScaling())
        latents += hk.dropout(hk.next_rng_key(), 0.1, attend(latents, x, x))
        return latents + hk.nets.MLP([1024, 256])(latents)

    def loss(x: Array, labels: Array) -> Array:
        latents = jnp.tile(hk.get_parameter("latents", (256, 256), init=jnp.zeros), (len(x), 1, 1))
        for _ in range(4):
            latents = block(by_hand, layer)(latents, x)
        return cross_entropy(hk.Linear(100)(latents.mean(1)), labels)

    return train(loss, floats(32, 4096, 64), ints(32))


def on_graph(by_hand: bool, layer: Function) -> Program:
    def loss(nodes: Array, edges: Array, senders: Array, receivers: Array) -> Array:
        counts = jnp.array([len(nodes)]), jnp.array([len(edges)])
        graph = jraph.GraphsTuple(nodes, edges, receivers, senders, None, *counts)
        for _ in range(4):
            graph = block(by_hand, layer)(graph)
        return mean_square(graph.nodes)

    return train(loss, floats(65536, 128), floats(524288, 16), ints(524288), ints(524288))


def message_passing(by_hand: bool) -> Program:
    @jraph.concatenated_args
    def update(x: Array) -> Array:
        return hk.LayerNorm(-1, True, True)(hk.nets.MLP([128, 128])(x))

    return on_graph(by_hand, jraph.InteractionNetwork(update, update))


def graph_attention(by_hand: bool) -> Program:
    def score(*features: Array) -> Array:
        return hk.nets.MLP([128, 1])(jnp.concatenate(features, -1))

    return on_graph(by_hand, jraph.GAT(lambda x: hk.Linear(128)(x), score, jax.nn.elu))


PROGRAMS = {
    "haiku_perceiver": perceiver,
    "jraph_message_passing": message_passing,
    "jraph_graph_attention": graph_attention,
}
