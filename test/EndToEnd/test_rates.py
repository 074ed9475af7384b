"""The rates of a card decide the estimated times."""

import json

import pytest

from ebb_opt import Refused

# Each of 16 devices gathers 15 MiB: 7 from its own host of eight, and 8 from the other.
GATHER = f"""
func.func @main(%x: tensor<1048576xi8>) -> tensor<16777216xi8> {{
  %0 = "stablehlo.all_gather"(%x) {{
    all_gather_dim = 0, replica_groups = dense<[{list(range(16))}]> : tensor<1x16xi64>
  }} : (tensor<1048576xi8>) -> tensor<16777216xi8>
  return %0 : tensor<16777216xi8>
}}
"""


@pytest.fixture
def cards(ebb):
    return json.loads(ebb.run("", "--print-cards"))


@pytest.fixture
def estimate(ebb, cards, tmp_path):
    def run(**changes):
        file = tmp_path / "card.json"
        file.write_text(json.dumps(cards["h100"] | changes))
        return ebb.report(GATHER, f"card={file}")["estimated_nanoseconds"]

    return run


def test_each_card_can_be_named(ebb, cards):
    times = {name: ebb.report(GATHER, f"card={name}")["estimated_nanoseconds"] for name in cards}
    assert times["b200"] < times["h100"] < times["a100-40gb"] < times["l4"] < times["cpu"]
    with pytest.raises(Refused, match=f"unknown card 'h10'.* {', '.join(cards)}"):
        ebb.report(GATHER, "card=h10")


def test_links_within_a_host_and_between_hosts(estimate):
    free = dict(link_latency_seconds=0, network_latency_seconds=0, link_bytes_per_second=1e21)
    base = estimate(**free, network_bytes_per_second=1e21)
    assert estimate(**free | dict(link_bytes_per_second=1e9)) - base == pytest.approx(
        15 << 20, 1e-3
    )
    # The eight devices of a host each fetch an eighth of what the other has.
    slow = free | dict(network_bytes_per_second=1e9)
    assert estimate(**slow) - base == pytest.approx(1 << 20, 1e-3)
    assert estimate(**slow, devices_per_host=16) == base


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (dict(format="ebb-profile"), 'it lacks "format": "ebb-card"'),
        (dict(version=2), "only cards of version 1"),
        (dict(bytes_per_second="3 TB/s"), '"bytes_per_second" must be a number'),
        (dict(launch_seconds=5), '"launch_seconds" must be a number from 0 to 0.1'),
        (dict(matrix_flops_per_second={"8": 1e12}), '"16" of "matrix_flops_per_second"'),
        (dict(devices_per_host=0), '"devices_per_host" must be a whole number'),
    ],
)
def test_a_bad_card_is_refused(estimate, changes, message):
    with pytest.raises(Refused, match=f"card.json' as a card: .*{message}"):
        estimate(**changes)
