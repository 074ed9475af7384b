"""A tensor of more bytes than MPI can count goes to another rank."""

import numpy as np
import pytest

from job import over
from ranks import SHARED_MEMORY

pytestmark = pytest.mark.large_message


@over(SHARED_MEMORY)
def test_a_message_over_2_gib(job):
    """The sender writes three elements, so only the receiver takes up the memory."""
    count = 2**29 + 1024
    marks = 0, 2**29 - 1, count - 1
    indices = "\n".join(f"%i{n} = arith.constant {mark} : index" for n, mark in enumerate(marks))
    reads = "\n".join(f"%e{n} = tensor.extract %x[%i{n}] : !t" for n in range(3))
    writes = "\n".join(
        f"%e{n} = arith.constant {n + 7} : i32\n"
        f"%x{n + 1} = tensor.insert %e{n} into %x{n}[%i{n}] : !t"
        for n in range(3)
    )
    text = f"""
    !t = tensor<{count}xi32>
    func.func private @pick(%x: !t) -> tensor<3xi32> {{
      {indices} {reads}
      %y = tensor.from_elements %e0, %e1, %e2 : tensor<3xi32>
      return %y : tensor<3xi32>
    }}
    func.func @main() -> tensor<3xi32> {{
      %x0 = tensor.empty() : !t
      {indices} {writes}
      %y = ebb.remote_call @pick on "cpu:1" (%x3) : (!t) -> tensor<3xi32>
      return %y : tensor<3xi32>
    }}
    """
    job.run(text, "--outputs=y.npy", "--transfers=log.json", size=2)
    assert np.load(job.folder / "y.npy").tolist() == [7, 8, 9]
    assert [link["bytes"] for link in job.read("log.json")["links"]] == [4 * count, 12]
