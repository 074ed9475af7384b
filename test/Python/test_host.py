"""Arguments in the host's pinned memory, and `host_budget`. `test_h100.py` has what they save."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AxisType, Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

import ebb
from ebb._core.options import parse_options
from ebb._devices import Devices
from ebb._program import Program
from steps import assert_close, count_peak, make_args, make_step, normal, peak

DEVICE, HOST = jax.memory.Space.Device, jax.memory.Space.Host
PINNED = jax.device_put(0, jax.devices()[0]).sharding.with_memory_kind("pinned_host")
ROWS = NamedSharding(Mesh(np.array(jax.devices()), "data"), P("data"))
X = normal(8, 8, seed=9)


def pin(tree):
    return jax.device_put(tree, PINNED)


def where(tree):
    """Returns a letter for each leaf: h for the host, and d for the device."""
    kinds = [leaf.sharding.memory_kind for leaf in jax.tree.leaves(tree)]
    return "".join({"pinned_host": "h", "device": "d"}[kind] for kind in kinds)


def loss(weights, x):
    return jnp.mean(jnp.tanh(jnp.tanh(x @ weights[0]) @ weights[1]) ** 2) + jnp.sum(weights[0] ** 2)


def adam(weights, state, x):
    value, grads = jax.value_and_grad(loss)(weights, x)
    mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, state["mean"], grads)
    square = jax.tree.map(lambda s, g: 0.9 * s + 0.1 * g**2, state["square"], grads)
    weights = jax.tree.map(lambda w, m, s: w - 0.01 * m / jnp.sqrt(s + 1), weights, mean, square)
    return weights, {"count": state["count"] + 1, "mean": mean, "square": square}, value


def make_state():
    weights, zeros = [normal(8, 8, seed=i) for i in range(2)], [np.zeros((8, 8), np.float32)] * 2
    return weights, {"count": np.int32(0), "mean": zeros, "square": zeros}


def train(step, weights, state, x=X):
    for _ in range(3):
        weights, state, value = step(weights, state, x)
    return weights, state, value


def shard(mesh, tree, kind):
    def put(x):
        return jax.device_put(x, NamedSharding(mesh, P(*["data"][: x.ndim]), memory_kind=kind))

    return jax.tree.map(put, tree)


# JAX types the first as on the host, and the second as on the device.
PLACERS = {"put": pin, "made": lambda tree: jax.jit(lambda: tree, out_shardings=PINNED)()}


@pytest.mark.parametrize("donated", [(), (0, 1)])
@pytest.mark.parametrize("placer", PLACERS)
def test_state_returns_to_the_host_and_nothing_is_compiled_again(compiles, placer, donated):
    traces = []
    step = ebb.jit(lambda *a: traces.append(0) or adam(*a), budget="min", donate_argnums=donated)
    weights, state = make_state()
    expected = train(jax.jit(adam), weights, state)
    weights, state = [weights[0], jnp.asarray(weights[1])], PLACERS[placer](state)
    step.lower(weights, state, X)
    compiles.clear()
    actual = train(step, weights, state)
    assert len(traces) == 1 and set(compiles) <= {"jit(ebb_probe)"}
    assert where(actual) == "dd" + "hhhhh" + "d"
    assert_close(actual, expected)
    assert where(state) == "hhhhh" and state["mean"][0].is_deleted() == bool(donated)


@pytest.mark.parametrize("axis", [AxisType.Auto, AxisType.Explicit])
def test_sharded_state_returns_as_it_came(compiles, axis):
    def update(weights, state, x):
        return weights - 0.1 * state, 0.9 * state + x, jnp.sum(weights)

    mesh = Mesh(np.array(jax.devices()), "data", (axis,))
    weights, x = shard(mesh, (X + 1, X), "device")
    # XLA would rather shard it as `x` is.
    spec = P() if axis == AxisType.Auto else P("data")
    place = NamedSharding(mesh, spec, memory_kind="pinned_host")
    step = ebb.jit(update, budget="min", donate_argnums=1)
    first = step(weights, jax.device_put(X + 2, place), x)
    compiles.clear()
    actual = step(*first[:2], x)
    assert not compiles and actual[1].sharding.is_equivalent_to(place, 2)
    assert_close(actual, update(*update(X + 1, X + 2, X)[:2], X))


def scan_over(a, b, c):
    def trip(carry, _):
        return (carry[0] + carry[2], 0.5 * carry[1] + 0.1 * carry[0], jnp.sin(carry[2])), None

    return jax.lax.scan(trip, (a, b, c), length=3)[0][::-1]


# Three arguments that look alike, of which the second is on the host; and where the results go.
ALIKE = {
    "in order": (lambda a, b, c: (a + b, 0.9 * b + 0.1 * a, c + 1), "dhd"),
    "in another order": (lambda a, b, c: (0.9 * b + 0.1 * (a + c), c + 1, a + jnp.sin(b)), "hdd"),
    "frozen": (lambda a, b, c: (a + a @ b, c + c * b), "dd"),
    "frozen and returned": (lambda a, b, c: (b, a + b), "hd"),
    "a gradient": (lambda a, b, c: jax.grad(loss)([b, a], c), "dd"),
    "through a scan": (scan_over, "dhd"),
    "through a branch": (
        lambda a, b, c: jax.lax.cond(c[0, 0] > 0, lambda: (b * 2, a + 1), lambda: (b, a)),
        "hd",
    ),
    "in a new container": (lambda a, b, c: {"x": a * 2, "y": [jnp.tanh(b @ c), c + 1]}, "dhd"),
    "unused": (lambda a, b, c: a + c, "d"),
}


@pytest.mark.parametrize("name", ALIKE)
def test_only_new_versions_go_to_the_host(name):
    function, places = ALIKE[name]
    a, b, c = (normal(8, 8, seed=seed) for seed in range(3))
    actual = ebb.jit(function, budget="1MB")(a, pin(b), c=c)
    assert where(actual) == places
    assert_close(actual, function(a, b, c))


def test_a_buffer_is_donated_only_within_its_memory():
    step = ebb.jit(lambda a, b: (2 * b, a + 1), budget="1MB", donate_argnums=(0, 1))
    args = jnp.array(X), pin(X + 1)
    actual = step(*args)
    assert where(actual) == "hd" and all(arg.is_deleted() for arg in args)
    assert_close(actual, (2 * X + 2, X + 1))


def test_state_that_is_overwritten_returns_too():
    def within_state(state, x):
        return {"count": state["count"] + 1, "last": 2 * x}

    state = pin({"count": np.int32(0), "last": X})
    assert where(ebb.jit(within_state, budget="1MB")(state, X)) == "hh"
    donating = ebb.jit(lambda last, x: jnp.tile(x, (8, 1)), budget="1MB", donate_argnums=0)
    assert where(donating(pin(X), X[0])) == "h"


def test_given_shardings_win():
    def add(a, b):
        return a + 1, b + 1

    pinned = ROWS.with_memory_kind("pinned_host")
    args = jax.device_put((X, X), (pinned, ROWS))
    for out, places in ((ROWS, pinned), "dh"), ((None, pinned), "hh"), (pinned, "hh"):
        assert where(ebb.jit(add, budget="1MB", out_shardings=out)(*args)) == places
    step = ebb.jit(lambda a, b: (a + b, b + 1), budget="1MB", in_shardings=(pinned, ROWS))
    for actual in step(X, X), step(*args):
        assert where(actual) == "hd"
        assert_close(actual, (2 * X, X + 1))


def stream(stack, x):
    return jax.lax.scan(lambda h, w: (h @ jax.device_put(w, DEVICE), None), x, stack)[0]


def write_on_the_host(stack, x):
    return jax.lax.dynamic_update_index_in_dim(stack, jax.device_put(2 * x, HOST), 1, 0)


OWN_COPIES = {
    "there and back": lambda s, x: jax.device_put(jax.device_put(s, DEVICE) + x, HOST),
    "there to stay": lambda s, x: jax.device_put(s, DEVICE) + x,
    "a slice": lambda s, x: jax.device_put(s[1], DEVICE) + x,
    "in a scan": stream,
    "written on the host": write_on_the_host,
}


@pytest.mark.parametrize("name", OWN_COPIES)
def test_a_step_with_its_own_copies_is_traced_as_written(name):
    function, args = OWN_COPIES[name], (pin(normal(3, 8, 8)), jax.device_put(X, jax.devices()[0]))
    ours, theirs = ebb.jit(function, budget="1MB"), jax.jit(function)
    texts = [f.trace(*args).lower().as_text() for f in (ours, theirs)]
    assert texts[0] == texts[1]
    assert where(ours(*args)) == where(theirs(*args))
    assert_close(ours(*args), theirs(*args))


def test_a_step_may_move_only_some_itself():
    def function(stack, total, x):
        return total + stream(stack, x)

    stack = normal(3, 8, 8)
    actual = ebb.jit(function, budget="1MB")(pin(stack), pin(X), X)
    assert where(actual) == "h"
    assert_close(actual, X + X @ stack[0] @ stack[1] @ stack[2])


def test_shapes_stand_for_arrays_on_the_host():
    weights, state = make_state()
    shapes = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=PINNED), state)
    compiled = ebb.jit(adam, budget="min").lower(weights, shapes, X).compile()
    for place in PLACERS.values():
        actual = compiled(weights, place(state), X)
        assert where(actual[1]) == "hhhhh"
        assert_close(actual, adam(weights, state, X))


def test_keys_and_effects_pass():
    def draw(key, x):
        jax.debug.callback(seen.append, x[0, 0])
        key, own = jax.random.split(key)
        return key, x + jax.random.normal(own, x.shape)

    seen, key = [], jax.random.key(0)
    actual = ebb.jit(draw, budget="1MB")(pin(key), X)
    jax.effects_barrier()
    assert len(seen) == 1 and where(actual) == "hd"
    assert_close(actual[1], draw(key, X)[1])


def test_the_modes_for_debugging_work():
    step = ebb.jit(lambda state, x: jnp.log(state + x), budget="1MB")
    ones = jnp.ones(3)
    with jax.disable_jit(), pytest.warns(UserWarning, match="jit is disabled"):
        assert_close(step(pin(ones), ones), np.log([2, 2, 2]))
    with jax.debug_nans():
        for _ in range(2):
            with pytest.raises(FloatingPointError, match="log"):
                step(pin(ones), -2 * ones)
            step(pin(ones), ones)


def test_a_report_has_the_same_lines_as_on_the_device():
    weights, x = make_args()
    sites = [ebb.report(make_step(), w, x).call_sites for w in (weights, pin(weights))]
    assert "steps.py" in next(iter(sites[1])) and next(iter(sites[0])) == next(iter(sites[1]))


def test_a_cpu_counts_all_against_the_budget():
    weights, x = make_args()
    options = {"host_budget": "1GB", "budget": "70%"}
    with pytest.warns(UserWarning, match="host_budget has no effect on a CPU"):
        lowered = ebb.jit(make_step(), **options).lower(pin(weights), x)
        report = ebb.report(make_step(), pin(weights), x, **options)
        with pytest.raises(ebb.BudgetError):
            ebb.jit(jnp.sum, budget=x.nbytes, host_budget="1GB")(pin(x))
    assert "annotate_device_placement" not in lowered.as_text()
    plain = peak(jax.jit(make_step()), weights, x)
    assert count_peak(lowered.compile()) <= report.peak_bytes <= 0.7 * plain


def test_a_device_without_pinned_memory_refuses_a_host_budget(monkeypatch):
    monkeypatch.setattr(Devices, "platform", "tpu")
    monkeypatch.setattr(jax.Device, "addressable_memories", lambda self: [self.default_memory()])
    with pytest.raises(ebb.Error, match="needs a pinned_host memory space, and cpu has none"):
        ebb.jit(jnp.sin, budget="1MB", host_budget="1MB")(1.0)


def test_a_host_budget_is_read_as_any_other_and_is_in_the_key(monkeypatch):
    with pytest.raises(ValueError, match="cannot read the budget 'plenty'"):
        ebb.jit(jnp.sin, host_budget="plenty")
    monkeypatch.setattr(Devices, "has_host", True)
    traced = jax.jit(jnp.sin).trace(1.0)
    keys = [
        Program(traced, parse_options(host_budget=budget)).get_cache_key("1MB")
        for budget in (None, "1GiB", 2**30, "2GiB")
    ]
    assert keys[1] == keys[2] and len(set(keys)) == 3


@pytest.mark.libraries
def test_optax_and_equinox(compiles):
    import equinox as eqx
    import optax

    optimizer = optax.MultiSteps(optax.chain(optax.clip_by_global_norm(1), optax.adamw(0.1)), 2)

    def update(model, state, x):
        value, grads = eqx.filter_value_and_grad(lambda m: jnp.mean(jax.vmap(m)(x) ** 2))(model)
        changes, state = optimizer.update(grads, state, eqx.filter(model, eqx.is_array))
        return eqx.apply_updates(model, changes), state, value

    model = eqx.nn.MLP(8, 8, 8, 2, key=jax.random.key(0))
    state = optimizer.init(eqx.filter(model, eqx.is_array))
    expected = train(eqx.filter_jit(update), model, state)
    step = ebb.jit(update, budget="min")
    step(model, state := pin(state), X)
    compiles.clear()
    actual, expected = (eqx.filter(r, eqx.is_array) for r in (train(step, model, state), expected))
    assert not compiles and [set(where(part)) for part in actual] == [{"d"}, {"h"}, {"d"}]
    assert_close(actual, expected)


@pytest.mark.flax
@pytest.mark.parametrize("donated", [(), (0, 1)])
def test_the_variables_of_nnx(compiles, donated):
    import optax
    from flax import nnx

    class Net(nnx.Module):
        def __init__(self):
            self.linear = nnx.Linear(8, 8, rngs=nnx.Rngs(0))
            self.frozen, self.last, self.own = (nnx.Variable(jnp.array(X)) for _ in range(3))

    def update(model, optimizer, x):
        x = x @ model.frozen[...] + jax.device_put(model.own.get_value(), DEVICE)
        value, grads = nnx.value_and_grad(lambda m: jnp.mean(m.linear(x) ** 2))(model)
        optimizer.update(model, grads)
        model.last.set_value(2 * x)
        return value

    def make():
        model = Net()
        return model, nnx.Optimizer(model, optax.adam(0.1), wrt=nnx.Param)

    (model, optimizer), expected = make(), make()
    nnx.update(optimizer, pin(nnx.state(optimizer)))
    for variable in model.frozen, model.last, model.own:
        variable.set_value(pin(variable.get_value()))
    step = ebb.jit(update, budget="min", donate_argnums=donated)
    values = [step(model, optimizer, X)]
    compiles.clear()
    values += [step(model, optimizer, X) for _ in range(2)]
    assert not compiles
    assert (where(nnx.state(model)), set(where(nnx.state(optimizer)))) == ("hhddh", {"h"})
    assert_close(values, [nnx.jit(update)(*expected, X) for _ in range(3)])
    assert_close(nnx.state((model, optimizer)), nnx.state(expected))
