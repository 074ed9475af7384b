"""CHLO's special functions under ebb-run, against SciPy in float64."""

import numpy as np
import pytest
import scipy.special

from test_run_functions import check
from test_run_ops import SPECIAL

NEAR_ONE = 1 - np.logspace(-15.5, -1, 40)
WIDE = np.logspace(-3, 3, 60)
BETWEEN_POLES = -np.arange(30) - 0.3
ORDERS, POINTS = np.meshgrid([1.0, 2, 3, 7], [*WIDE, *BETWEEN_POLES + 0.1])
# The op of CHLO, what SciPy calls it, and its operands.
FUNCTIONS = {
    "erf_inv": (scipy.special.erfinv, [*np.linspace(-1, 1, 41), *NEAR_ONE, *-NEAR_ONE, 1e-20, 2]),
    "lgamma": (scipy.special.gammaln, [*WIDE, *BETWEEN_POLES, 0, -2, np.inf]),
    "digamma": (scipy.special.digamma, [*WIDE, *BETWEEN_POLES, 0, -0.0, -2, np.inf]),
    "bessel_i1e": (scipy.special.i1e, [*WIDE, *-WIDE, 0, 19.99, 20, np.inf]),
    "zeta": (scipy.special.zeta, *np.meshgrid([0.5, 1, 1.01, 2, 3.5, 12], WIDE)),
    "polygamma": (scipy.special.polygamma, ORDERS, POINTS),
    "is_inf": (np.isinf, SPECIAL),
    "is_neg_inf": (np.isneginf, SPECIAL),
    "is_pos_inf": (np.isposinf, SPECIAL),
}


@pytest.mark.parametrize(("dtype", "rtol"), [(np.float32, 5e-7), (np.float64, 1e-13)])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_against_scipy(paths, device, name, dtype, rtol):
    """As text, since JAX may expand an op itself."""
    reference, *operands = FUNCTIONS[name]
    operands = [np.array(operand, dtype).ravel() for operand in operands]
    wanted = reference(*(operand.astype(float) for operand in operands))
    given = f"tensor<{wanted.size}xf{np.finfo(dtype).bits}>"
    result = f"tensor<{wanted.size}xi1>" if wanted.dtype == bool else given
    names = [f"%x{index}" for index in range(len(operands))]
    text = f"""func.func @main({", ".join(f"{x}: {given}" for x in names)}) -> {result} {{
      %y = "chlo.{name}"({", ".join(names)}) : ({", ".join([given] * len(names))}) -> {result}
      return %y : {result}
    }}"""
    check(paths, device, text, operands, wanted, rtol)
