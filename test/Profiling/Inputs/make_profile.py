"""Makes a profile with chosen times from the hooks on stdin: `make_profile.py OP=NANOSECONDS...`.

Ops that are not named take a millisecond, and `OP=none` leaves one out.
"""

import json
import re
import sys

times = dict(argument.split("=") for argument in sys.argv[1:])
entries = []
for site in re.findall(r"= #ebb.site<(.*costKey.*)>", sys.stdin.read()):
    fields = {name: json.loads(text) for name, text in re.findall(r'(\w+) = ("[^"]*"|\w+)', site)}
    if (time := times.get(fields["name"], "1000000")) == "none":
        continue
    entry = dict(id=fields["id"], is_computation=False, name=fields["name"], line="", detail="")
    entry |= dict(key=fields["costKey"], flops=0, matrix_flops=0, bytes=fields["bytes"])
    entry |= dict(live_bytes=0, is_recomputed=False, count=1)
    entries.append(entry | {f"{name}_ns": int(time) for name in ("total", "self", "least", "most")})
print(json.dumps(dict(format="ebb-profile", version=1, device="toy", clock_hz=0, entries=entries)))
