"""Programs that `jax.checkpoint` shrinks and a plain plan cannot, run by XLA:CPU."""

import json
import random

import jax
import jax.numpy as jnp
import pytest
from jax import lax

import judge
from jax_runner import difference, run

LAYERS, ROWS, WIDTH = 12, 256, 16
WHOLE = "split=false"


def floats(*shape):
    return jax.ShapeDtypeStruct(shape, jnp.float32)


def lower(function, *arguments):
    return jax.jit(function, keep_unused=True).lower(*arguments)


def smooth(h, w):
    return h + jax.nn.gelu(h @ w)


def deciding(h, w):
    z = jnp.tanh(h @ w)
    return h + jnp.maximum(z, 0.5 * z) * z.max(1, keepdims=True) + jax.nn.softmax(9 * z)


def scanned(layer, **options):
    def loss(weights, x):
        h = lax.scan(lambda h, w: (layer(h, w), None), x, weights, **options)[0]
        return jnp.mean(h**2)

    return loss


def lower_layers(step):
    return lower(step, floats(LAYERS, WIDTH, WIDTH), floats(ROWS, WIDTH))


def in_branch(wrap, layer=smooth, sign=1):
    def loss(weights, x):
        taken = sign * jnp.sum(x**2) > 0
        return jnp.sin(lax.cond(taken, scanned(wrap(layer)), lambda w, x: w.sum(), weights, x))

    return lower_layers(jax.value_and_grad(loss))


def penalty(wrap, layer=smooth, **options):
    inner = jax.grad(scanned(wrap(layer), **options), 1)
    return lower_layers(jax.grad(lambda weights, x: jnp.sum(inner(weights, x) ** 2)))


def hoisted_values(wrap):
    def energy(x, radii):
        distances = jnp.sqrt(jnp.sum((x[:, None] - x) ** 2, -1) + jnp.eye(len(x)))
        return jnp.sum(jax.nn.softplus(1 - distances / (2 + radii[:, None] + radii)) ** 2)

    def loss(radii, x):
        step = wrap(lambda x, _: (x - 1e-3 * jax.grad(energy)(x, radii), None))
        return jnp.var(lax.scan(step, x, length=20)[0])

    return lower(jax.value_and_grad(loss), floats(192), floats(192, 3))


def hoisted_loop(wrap):
    def update(own, other, potential):
        row = wrap(lambda point: -jax.nn.logsumexp(potential + 9 * other @ point))
        return lax.map(row, own, batch_size=64)

    def distance(x, y):
        def step(g, _):
            return update(y, x, update(x, y, g)), None

        return jnp.mean(jnp.sin(lax.scan(wrap(step), jnp.zeros(len(y)), length=5)[0]))

    return lower(jax.value_and_grad(distance), floats(512, 2), floats(512, 2))


def microbatches(wrap):
    gradient = jax.grad(lambda w, x: jnp.sum(jnp.tanh(x @ w) ** 2))

    def total(w, xs):
        result = gradient(w, xs[0])
        for x in xs[1:]:
            if wrap is jax.checkpoint:
                result, x = lax.optimization_barrier((result, x))
            result += gradient(w, x)
        return result

    return lower(total, floats(128, 128), [floats(4, 128)] * 12)


def dense(wrap):
    @wrap
    def layer(w, features):
        x = jnp.concatenate(features, 1)
        return jnp.tanh((x - x.mean(0)) / (1 + x.var(0))) @ w

    def loss(weights, x):
        features = [x]
        for w in weights:
            features.append(layer(w, features))
        return jnp.mean(jnp.concatenate(features, 1) ** 2)

    weights = [floats(8 * (count + 1), 8) for count in range(12)]
    return lower(jax.value_and_grad(loss), weights, floats(1024, 8))


def plain(function):
    return function


def check(ebb, lowered, budgets):
    text = lowered.as_text()
    expected = run(lowered, text)
    for budget in budgets:
        assert difference(expected, run(lowered, ebb.fit(text, budget, WHOLE))) <= judge.TOLERANCE


@pytest.mark.parametrize(
    "make", [in_branch, penalty, hoisted_values, hoisted_loop, microbatches, dense]
)
def test_meets_the_peak_of_the_fix_by_hand(ebb, make):
    lowered, budget = make(plain), int(1.05 * ebb.peak(make(jax.checkpoint).as_text()))
    assert budget < ebb.peak(lowered.as_text())
    check(ebb, lowered, [budget, "min"])


def test_a_dense_net_goes_far_below_its_checkpoints(ebb):
    least = ebb.fit(dense(plain).as_text(), "min", WHOLE)
    assert ebb.peak(least) < 0.7 * ebb.peak(dense(jax.checkpoint).as_text())


@pytest.mark.parametrize("sign", [1, -1])
def test_either_branch_keeps_its_decisions(ebb, sign):
    check(ebb, in_branch(plain, deciding, sign), ["min", "50%"])


@pytest.mark.parametrize("options", [{}, {"reverse": True}, {"unroll": 2}], ids=str)
def test_a_second_gradient_keeps_its_decisions(ebb, options):
    check(ebb, penalty(plain, deciding, **options), ["min"])


def test_branches_in_a_row(ebb):
    def loss(weights, x):
        for index, w in enumerate(weights[:5]):
            branches = [smooth, deciding, lambda h, w: jnp.sin(h)]
            x = lax.switch((x[0, index] > 0) + index % 2, branches, x, w)
        return jnp.mean(x**2), x[0]

    lowered = lower_layers(jax.value_and_grad(loss, has_aux=True))
    check(ebb, lowered, ["min"])
    text = lowered.as_text()
    assert ebb.fit(text, "min", WHOLE).count("\n") < 12 * text.count("\n")


def test_a_chain_of_branches_is_not_copied_into_each(ebb):
    def loss(weights, x):
        for w in weights[:8]:
            x = jnp.tanh(lax.cond(weights[0, 0, 0] > 0, jnp.matmul, lambda h, w: h @ w.T, x, w))
        return jnp.mean(x**2)

    text = lower_layers(jax.grad(loss)).as_text()
    assert ebb.fit(text, "min").count("\n") < 12 * text.count("\n")


def test_a_stack_that_is_carried_past_another_loop(ebb):
    def read(start, stack):
        return lax.scan(lambda h, y: (jnp.tanh(h + y.sum(0)), None), start, stack)[0]

    def program(v, xs):
        def second(carry, x):
            return (jnp.tanh(carry[0] * x), carry[1]), jnp.cos(carry[0][:, None] * v)

        h, ys = lax.scan(lambda h, x: (jnp.tanh(h + x), jnp.sin(h[:, None] * v)), v, xs)
        (h, ys), zs = lax.scan(second, (2 * h, ys), xs)
        return read(read(h, ys), zs)

    lowered = lower(program, floats(64), floats(9))
    check(ebb, lowered, [ebb.peak(lowered.as_text()) // 3])


def test_a_scan_uses_its_room(ebb):
    lowered = lower(jax.grad(scanned(deciding)), floats(97, WIDTH, WIDTH), floats(ROWS, WIDTH))
    text = lowered.as_text()
    least = ebb.peak(ebb.fit(text, "min", WHOLE))
    # All of these are below the size of one stack, so each byte saves a rerun.
    generator = random.Random(0)
    budgets = [generator.randrange(2 * least, 97 * ROWS * WIDTH * 4 + least) for _ in range(3)]
    for budget in budgets:
        assert ebb.peak(ebb.fit(text, budget, WHOLE)) > 0.9 * budget
    check(ebb, lowered, budgets)


def test_a_billion_trips(ebb):
    def loss(w, h):
        return lax.scan(lambda h, _: (jnp.tanh(h * w), None), h, length=2**30 + 5)[0].sum()

    text = lower(jax.grad(loss), floats(256), floats(256)).as_text()
    assert ebb.peak(text) > 2**40 and ebb.peak(ebb.fit(text, "min", WHOLE)) < 2**22


@pytest.mark.parametrize("make", [penalty, hoisted_loop, dense])
@pytest.mark.parametrize("factor", [1, 1.1, 1.4])
def test_the_rewritten_module_is_within_max_work(ebb, make, factor, tmp_path):
    text, file = make(plain).as_text(), tmp_path / "fit.json"
    ebb.fit(text, "min", f"max-work={factor} effort=fast json={file}")
    after = json.loads(file.read_text())["estimated_nanoseconds"]
    assert after <= factor * ebb.report(text)["estimated_nanoseconds"]
