"""Gradients of scans, written in JAX, fitted, and run by XLA:CPU."""

import re

import jax
import jax.numpy as jnp
import pytest
from jax import lax
from jax.experimental.xla_metadata import set_xla_metadata

import judge
from awkward import PROGRAMS, text_of
from ebb_opt import Refused
from jax_runner import OPTIONS, difference, run

WIDTH, BATCH = 16, 64
# A split along the batch would hide what the rewrites of scans fail to save.
WHOLE = "split=false"


def cell(w, h, x):
    return jnp.tanh(h @ w + x) * jax.nn.sigmoid(h @ w.T) + 0.5 * h


def scan(w, xs, step=cell, **options):
    start = jnp.ones((BATCH, WIDTH))
    return lax.scan(lambda h, x: (step(w, h, x), None), start, xs, **options)[0]


def lower(loss, length):
    shapes = (WIDTH, WIDTH), (length, WIDTH)
    arguments = [jax.ShapeDtypeStruct(shape, jnp.float32) for shape in shapes]
    step = jax.value_and_grad(lambda w, xs: jnp.sum(loss(w, xs) ** 2), argnums=(0, 1))
    return jax.jit(step, keep_unused=True).lower(*arguments)


def nested(w, xs):
    return scan(w, xs, lambda w, h, x: lax.fori_loop(0, 7, lambda _, z: cell(w, z, x), h))


def indexed(w, xs):
    start = jnp.ones((BATCH, WIDTH))
    return lax.fori_loop(3, len(xs), lambda i, h: cell(w, h, xs[i] * (i % 3)), start)


def in_a_row(w, xs):
    h = jnp.ones((BATCH, WIDTH))
    for _ in range(3):
        h = lax.scan(lambda h, x: (cell(w, h, x), None), h, xs)[0]
    return h


def branching(w, xs):
    return scan(
        w, xs, lambda w, h, x: lax.cond(x[0] > 0, cell, lambda w, h, x: jnp.sin(h), w, h, x)
    )


def with_dropout(w, xs):
    def step(state, x):
        h, key = state
        key, now = jax.random.split(key)
        return (jnp.where(jax.random.bernoulli(now, 0.9, h.shape), cell(w, h, x), 0), key), None

    return lax.scan(step, (jnp.ones((BATCH, WIDTH)), jax.random.key(0)), xs)[0][0]


def with_outputs(w, xs):
    def step(h, x):
        h = cell(w, h, x)
        return h, h.mean(0)

    return jnp.cumsum(lax.scan(step, jnp.ones((BATCH, WIDTH)), xs)[1], 0)


def complex_state(w, xs):
    def step(h, x):
        return jnp.sin(h @ w + 1j * x), None

    return jnp.abs(lax.scan(step, jnp.ones((BATCH, WIDTH), jnp.complex64), xs)[0])


def labelled(w, xs):
    with set_xla_metadata(part="encoder"):
        return scan(w, xs)


CASES = {
    "labelled": (labelled, 64),
    "plain": (scan, 64),
    "prime": (scan, 97),
    "reversed": (lambda w, xs: scan(w, xs, reverse=True), 53),
    "unrolled": (lambda w, xs: scan(w, xs, unroll=3), 96),
    "unrolled_with_rest": (lambda w, xs: scan(w, xs, unroll=3), 98),
    "unrolled_reversed": (lambda w, xs: scan(w, xs, unroll=4, reverse=True), 129),
    "nested": (nested, 23),
    "fori_loop": (indexed, 50),
    "in_a_row": (in_a_row, 31),
    "in_a_callee": (jax.jit(scan), 47),
    "branches": (branching, 43),
    "random": (with_dropout, 41),
    "outputs": (with_outputs, 59),
    "complex": (complex_state, 61),
    "checkpointed_body": (lambda w, xs: scan(w, xs, jax.checkpoint(cell)), 200),
    "checkpointed_scan": (jax.checkpoint(scan), 67),
    "batched": (lambda w, xs: jax.vmap(lambda s: scan(w * s, xs))(jnp.ones(2)), 37),
}


def temporaries(ebb, text):
    return ebb.report(text)["temporary_bytes"]


@pytest.mark.parametrize("name", CASES)
def test_scan_shrinks_with_the_same_results(ebb, name):
    lowered = lower(*CASES[name])
    text = lowered.as_text()
    least = ebb.fit(text, "min", WHOLE)
    assert temporaries(ebb, least) <= temporaries(ebb, text) / 4
    expected = run(lowered, text)
    for fitted in least, ebb.fit(text, ebb.halfway(text, least), WHOLE):
        assert difference(expected, run(lowered, fitted)) <= judge.TOLERANCE


@pytest.mark.parametrize("length", [0, 1, 2, 3])
def test_short_scans(ebb, length):
    lowered = lower(scan, length)
    text = lowered.as_text()
    # With under two trips there is no stack to drop.
    fitted = ebb.fit(text, "min", WHOLE)
    assert length < 2 or ebb.peak(fitted) < ebb.peak(text)
    assert difference(run(lowered, text), run(lowered, fitted)) <= judge.TOLERANCE


@pytest.mark.parametrize("name", ["scan_prime", "scan_nested", "scans_in_a_row"])
def test_awkward_scans_halve(ebb, name):
    text = text_of(PROGRAMS[name]())
    assert temporaries(ebb, ebb.fit(text, "min", WHOLE)) <= temporaries(ebb, text) / 2


def test_output_does_not_grow_with_the_length(ebb):
    sizes = []
    for length in 997, 999_983:
        text = lower(scan, length).as_text()
        fitted = ebb.fit(text, "min", WHOLE)
        assert ebb.peak(fitted) < ebb.peak(text)
        sizes.append(fitted.count("\n"))
    assert sizes[1] <= 2 * sizes[0]


def test_checkpointed_blocks_keep_one_block_of_stacks(ebb):
    def blocks(count):
        def loss(w, xs):
            h = jnp.ones((BATCH, WIDTH))
            for _ in range(count):
                h = jax.checkpoint(
                    lambda h: lax.scan(lambda h, x: (cell(w, h, x), None), h, xs)[0]
                )(h)
            return h

        return lower(loss, 100).as_text()

    def xla_temporaries(text):
        compiled = judge.compile_for(jax.devices()[0], text, **OPTIONS)
        return compiled.get_compiled_memory_stats().temp_size_in_bytes

    one, ten = blocks(1), blocks(10)
    fitted = ebb.fit(ten, int(1.1 * ebb.peak(one)))
    assert xla_temporaries(fitted) <= 1.2 * xla_temporaries(one)


def test_a_loop_that_prints_is_not_rerun(ebb, capsys):
    def noisy(w, h, x):
        jax.debug.print("{}", h.sum(), ordered=True)
        return cell(w, h, x)

    lowered = lower(lambda w, xs: scan(w, xs, noisy), 50)
    text = lowered.as_text(debug_info=True)
    least = ebb.fit(text, "min", WHOLE)
    assert temporaries(ebb, least) <= temporaries(ebb, text) / 2
    printed = []
    for module in text, least:
        run(lowered, module)
        printed.append([float(line) for line in capsys.readouterr().out.split()])
    assert len(printed[0]) == 50
    assert printed[1] == pytest.approx(printed[0], rel=1e-4)

    with pytest.raises(Refused) as error:
        ebb.fit(text, "10%", WHOLE)
    stack = r"a stack of stablehlo.while .*test_scans.py:\d+: .*never rerun, since it has effects"
    assert re.search(stack, str(error.value))


def test_a_stack_that_leaves_a_branch_is_named(ebb):
    def guarded(w, xs):
        return lax.cond(w[0, 0] > 0, scan, lambda w, xs: jnp.zeros((BATCH, WIDTH)), w, xs)

    largest = ebb.report(lower(guarded, 50).as_text())["buffers"][0]
    assert largest["origin"] == "a stack of stablehlo.while"
