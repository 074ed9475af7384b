"""Steps on the objects of Flax NNX, against nnx.jit."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

import ebb
from steps import assert_close, normal

pytestmark = [pytest.mark.flax, pytest.mark.filterwarnings("ignore:Using 'Module.sow")]

X = normal(8, 4)
MESH = Mesh(np.array(jax.devices()), "data")
WHOLE, ROWS = NamedSharding(MESH, P()), NamedSharding(MESH, P("data"))


@pytest.fixture(autouse=True, scope="module")
def import_flax():
    """Not every environment that collects this file can import it."""
    global nnx, optax, Net, ADAM
    import optax
    from flax import nnx

    ADAM = optax.adam(0.1)

    class Net(nnx.Module):
        def __init__(self):
            rngs = nnx.Rngs(0)
            self.layers = nnx.List([nnx.Linear(4, 4, rngs=rngs) for _ in range(2)])
            self.layers[1].kernel = self.layers[0].kernel
            self.norm = nnx.BatchNorm(4, rngs=rngs)
            self.dropout = self.same_dropout = nnx.Dropout(0.5, rngs=rngs)
            self.table = nnx.data(jnp.arange(4.0))

        def __call__(self, x):
            x = self.dropout(jnp.tanh(self.layers[0](x)))
            return self.same_dropout(self.norm(self.layers[1](x))) + self.table


def jit(function, **options):
    return ebb.jit(function, budget="1MiB", **options)


def ahead_of_time(make):
    def make_compiled(function, **options):
        step = make(function, **options)
        return lambda *args, **kwargs: step.lower(*args, **kwargs).compile()(*args, **kwargs)

    return make_compiled


def assert_same(actual, expected):
    """The graph's description holds what is shared, what is static, and each attribute's name."""
    graphs = [nnx.flatten(tree, with_paths=False) for tree in (actual, expected)]
    assert graphs[0][0] == graphs[1][0]
    is_key = lambda x: jnp.issubdtype(jax.typeof(x).dtype, jax.dtypes.prng_key)  # noqa: E731
    values = [
        [jax.random.key_data(x) if is_key(x) else x for x in jax.tree.leaves(g[1])] for g in graphs
    ]
    assert_close(*values)


def train(model, optimizer, x):
    loss, grads = nnx.value_and_grad(lambda model: jnp.mean((model(x) - 1) ** 2))(model)
    optimizer.update(model, grads)
    return loss


def make_training():
    model = Net()
    return model, nnx.Optimizer(model, ADAM, wrt=nnx.Param)


def trains(jit, **options):
    step, (model, optimizer) = jit(train, **options), make_training()
    return [step(model, optimizer, X) for _ in range(3)], model, optimizer


def trains_donated(jit):
    return trains(jit, donate_argnums=(0, 1))


def takes_keywords(jit):
    step, (model, optimizer) = jit(train, donate_argnames="optimizer"), make_training()
    return [step(x=X, optimizer=optimizer, model=model) for _ in range(2)], model, optimizer


def only_reads_what_is_donated(jit):
    model = Net()
    return jit(lambda model: model.layers[0](X), donate_argnums=0)(model), model


def shares_between_arguments(jit):
    def step(models, layer, bias):
        layer.kernel[...] *= 2
        bias[...] += 1
        return models["a"].layers[1](X), models["b"].layers[0](X)

    model = Net()
    return jit(step)({"a": model, "b": model}, model.layers[0], model.layers[1].bias), model


def sows(jit):
    step, model = jit(lambda model, x: model.sow(nnx.Intermediate, "mean", x.mean())), Net()
    return step(model, X), step(model, 2 * X), model


def changes_the_structure(jit):
    def step(model):
        model.added, model.alias, model.name = nnx.Param(model.table + 1), model.norm, "new"
        model.table *= 2
        first, second = model.layers
        first.bias, second.bias = second.bias, nnx.Param(first.bias + 1)
        del model.same_dropout
        model.eval()

    model = Net()
    norm = model.norm
    return jit(step)(model), model, norm


def changes_a_value_in_place(jit):
    def step(variable):
        variable.get_raw_value()["a"] += 1

    variable = nnx.Variable({"a": jnp.ones(2), "b": jnp.zeros(2)})
    return jit(step)(variable), variable


def returns_what_it_was_given(jit):
    def step(model):
        model(X)
        return nnx.Sequential(model.layers[1], model.norm), model, model.norm.scale

    model = Net()
    return jit(step)(model), model


def makes_a_module(jit):
    return jit(lambda: (model := Net(), {"norm": model.norm}))()


def has_a_cycle(jit):
    model = Net()
    model.norm.owner = model
    return jit(lambda model: model.norm.owner(X))(model), model


def updates_a_state_in_place(jit):
    graphdef, state = nnx.split(Net())
    step = jit(lambda state: nnx.merge(graphdef, state)(X))
    return step(state), step(state), state


def only_reads_a_donated_state(jit):
    state = nnx.state(Net(), nnx.Param)
    return jit(lambda state: sum(map(jnp.sum, jax.tree.leaves(state))), donate_argnums=0)(
        state
    ), state


def donates_the_state_of_another_argument(jit):
    model = nnx.Linear(4, 4, rngs=nnx.Rngs(0))
    step = jit(lambda state, model: jax.tree.map(jnp.negative, state), donate_argnums=0)
    return step(nnx.state(model), model), model


def takes_an_equal_model_that_is_not_tied(jit):
    def step(model):
        model.layers[0].kernel[...] += 1

    step, tied, apart = jit(step), Net(), Net()
    apart.layers[1].kernel = nnx.Param(apart.layers[0].kernel[...])
    return [step(model) for model in (tied, apart, tied, apart)], tied, apart


CASES = [
    trains,
    trains_donated,
    takes_keywords,
    only_reads_what_is_donated,
    shares_between_arguments,
    sows,
    changes_the_structure,
    changes_a_value_in_place,
    returns_what_it_was_given,
    makes_a_module,
    has_a_cycle,
    updates_a_state_in_place,
    only_reads_a_donated_state,
    donates_the_state_of_another_argument,
    takes_an_equal_model_that_is_not_tied,
]


@pytest.mark.parametrize("case", CASES)
def test_a_step_does_what_it_does_under_nnx_jit(case):
    expected = case(nnx.jit)
    assert_same(case(jit), expected)
    assert_same(case(ahead_of_time(jit)), expected)


def test_a_method_a_static_argument_and_a_cached_partial():
    def run(jit):
        class Counter(nnx.Module):
            def __init__(self):
                self.count = nnx.Variable(jnp.zeros(()))

            def add(self, word, x):
                self.count[...] += len(word) * x

            add = jit(add, static_argnums=1)

        counter, (model, optimizer) = Counter(), make_training()
        counter.add("one", 2.0), counter.add("three", 1.0)
        model.table = nnx.Variable(model.table)  # NNX can cache only variables.
        step = nnx.cached_partial(jit(train), model, optimizer)
        return counter.count, step(X), step(X), model

    assert_same(run(jit), run(nnx.jit))


def test_variables_that_hold_refs():
    def run(jit):
        model = nnx.BatchNorm(4, rngs=nnx.Rngs(0))
        model.mean.set_raw_value(jax.new_ref(model.mean[...]))
        step = jit(lambda model: model(X))
        return step(model), step(model), model.mean[...], model.var[...]

    assert_close(run(jit), run(nnx.jit))


@pytest.mark.parametrize("by_filter", [False, True])
def test_shardings(by_filter):
    def step(model, x):
        model.layers[0].kernel[...] *= 2
        return model(x), nnx.Linear(4, 4, rngs=nnx.Rngs(0))

    def run(jit):
        given = nnx.StateSharding({nnx.Param: ROWS, ...: WHOLE}) if by_filter else WHOLE
        model = Net()
        y, made = jit(step, in_shardings=(given, ROWS), out_shardings=(WHOLE, given))(model, X)
        arrays = y, made.kernel[...], model.layers[1].kernel[...], model.norm.mean[...]
        return (y, made, model), [array.sharding for array in arrays]

    (actual, shardings), (expected, expected_shardings) = run(jit), run(nnx.jit)
    assert_same(actual, expected)
    assert shardings == expected_shardings


@pytest.mark.parametrize("is_state", [False, True])
def test_shardings_in_the_shape_of_the_object(is_state):
    def double(tree):
        return jax.tree.map(lambda w: 2 * w, tree)

    model = nnx.Sequential(*(nnx.Linear(4, 4, rngs=nnx.Rngs(0)) for _ in range(2)))
    given = nnx.state(model) if is_state else model
    shardings = jax.tree.map(lambda w: ROWS if w.ndim == 2 else WHOLE, given)
    options = dict(in_shardings=(shardings,), out_shardings=shardings)
    actual, expected = (make(double, **options)(given) for make in (jit, jax.jit))
    assert_close(actual, expected)
    assert [w.sharding for w in jax.tree.leaves(actual)] == jax.tree.leaves(shardings)


def test_a_state_that_is_returned_is_treated_as_by_jax_jit(monkeypatch):
    def step(state, x):
        model, optimizer = nnx.merge(graphdef, state)
        return train(model, optimizer, x), nnx.state((model, optimizer))

    def run(step):
        state = jax.tree.map(jnp.copy, nnx.state(make_training()))
        size = step.lower(state, X).compile().memory_analysis().output_size_in_bytes
        for _ in range(2):
            loss, state = step(state, X)
        return size, loss, state

    graphdef, fitted = nnx.graphdef(make_training()), jit(step, donate_argnums=0)
    actual = run(fitted)
    assert_same(actual, run(jax.jit(step, donate_argnums=0)))
    # Later calls do not reach Python.
    monkeypatch.setattr(ebb._internals, "is_transforming", None)
    fitted(actual[2], X)


def test_no_weights_are_copied_in_vain():
    def average(state, model):
        return jax.tree.map(lambda old, new: 0.9 * old + 0.1 * new, state, nnx.state(model))

    model = nnx.Linear(64, 64, use_bias=False, rngs=nnx.Rngs(0))
    state = jax.tree.map(jnp.zeros_like, nnx.state(model))
    step = jit(average, donate_argnums=0)
    assert step.lower(state, model).compile().memory_analysis().output_size_in_bytes == 64 * 64 * 4
    assert_close(step(state, model)["kernel"][...], 0.1 * model.kernel[...])


def test_debugging_modes():
    step, model = jit(lambda model, x: jnp.log(x) + model(X)), Net()
    with jax.debug_nans():
        for _ in range(2):
            with pytest.raises(FloatingPointError):
                step(model, -1.0)
            step(model, 1.0)
    with jax.disable_jit(), pytest.warns(UserWarning, match="does not hold"):
        step(model, 1.0)
    assert model.dropout.rngs.count[...] == 3 * 2
    with pytest.raises(ebb.Error, match="outermost"):
        nnx.jit(step)(model, 1.0)


def test_questions_change_nothing_and_count_tied_weights_once():
    def step(model, x):
        model.seen = nnx.Variable(model(x))
        return model

    model = Net()
    assert jit(step).eval_shape(model, X).seen.shape == X.shape
    ebb.report(step, model, X)
    assert_same(model, Net())
    layers = nnx.eval_shape(lambda: Net().layers)
    report = ebb.report(lambda layers: layers[1](layers[0](X)), layers)
    assert report.arguments["layers"] == 4 * (4 * 4 + 4 + 4)


def test_a_step_that_recomputes_trains_alike():
    def run(step):
        rngs = nnx.Rngs(0)
        block = nnx.Sequential(nnx.Linear(32, 32, rngs=rngs), jnp.tanh, nnx.Dropout(0.1, rngs=rngs))
        model = nnx.Sequential(*[block] * 8)
        optimizer, x = nnx.Optimizer(model, optax.sgd(0.1), wrt=nnx.Param), normal(512, 32)
        text = step.lower(model, optimizer, x).as_text()
        return text, ([step(model, optimizer, x) for _ in range(3)], model)

    (text, actual), (_, expected) = run(ebb.jit(train, budget="min")), run(nnx.jit(train))
    assert "ebb.recomputed" in text
    assert_same(actual, expected)
