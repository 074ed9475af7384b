"""Which card's rates a step is weighed by."""

import json
import re

import pytest

import ebb
from ebb._core import opt
from ebb._core.cards import pick_card
from steps import make_shapes, make_step


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("NVIDIA H100 80GB HBM3", "h100"),
        ("NVIDIA H100 PCIe", "h100-pcie"),
        ("NVIDIA H200", "h200"),
        ("NVIDIA B200", "b200"),
        ("NVIDIA A100-SXM4-40GB", "a100-40gb"),
        ("NVIDIA A100 80GB PCIe", "a100-80gb"),
        ("NVIDIA L4", "l4"),
        ("Tesla T4", "t4"),
        ("NVIDIA GeForce RTX 4090", "rtx-4090"),
        ("TPU v4", "tpu-v4"),
        ("TPU v5 lite", "tpu-v5e"),
        ("TPU v5", "tpu-v5p"),
        ("TPU v6 lite", "tpu-v6e"),
        ("cpu", "cpu"),
    ],
)
def test_a_kind_picks_its_card(kind, name, caplog):
    assert pick_card(kind, "gpu").name == name
    assert not caplog.text


def test_an_assumption_is_logged(caplog):
    assert pick_card("NVIDIA L40S", "gpu").name == "h100"
    assert "no rates for NVIDIA L40S, so it weighs plans by those of h100" in caplog.text


def test_a_card_of_your_own(tmp_path):
    file = tmp_path / 'my "new" card.json'

    def find_price(**changes):
        file.write_text(json.dumps(opt.list_cards()["cpu"] | changes), "utf-8-sig")
        report = ebb.report(make_step(), *make_shapes(), budget="60%", card=file, split=False)
        return re.search(r"for \+(\S+)%", str(report))[1]

    slow = dict.fromkeys(["8", "16", "32", "64"], 1e7)
    # The second fit must not come from the cache of the first.
    assert find_price() != find_price(matrix_flops_per_second=slow)
    with pytest.raises(ValueError, match=r'new" card.json.* "bytes_per_second" must be a number'):
        find_price(bytes_per_second=3352)


def test_an_unknown_name_gets_the_list():
    with pytest.raises(ValueError, match=r"a100-40gb, .*tpu-v6e, not 'a10'"):
        ebb.jit(abs, card="a10")
    with pytest.raises(ValueError, match=r"'a100'; it has a100-40gb, .*t4$"):
        ebb.jit(abs, device="a100")
