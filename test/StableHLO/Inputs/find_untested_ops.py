"""Fails if jaxlib has an op that none of the given files holds."""

import re
import sys
from pathlib import Path

from jaxlib.mlir.dialects import chlo, sdy, stablehlo

known = {
    op.OPERATION_NAME
    for dialect in (stablehlo, chlo, sdy)
    for op in vars(dialect).values()
    if hasattr(op, "OPERATION_NAME")
}
tested = set(re.findall(r"[\w.-]+", "".join(Path(path).read_text() for path in sys.argv[1:])))
print(f"untested: {sorted(known - tested)} of {len(known)}")
sys.exit(bool(known - tested) or not known)
