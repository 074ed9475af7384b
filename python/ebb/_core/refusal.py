"""Reads the error of a backend that will not compile a module for its size, as a TPU's does."""

import re

# These are a single kernel's memories, which no plan changes.
_OF_A_KERNEL = re.compile(r"memory space [vs]mem|shared memory", re.IGNORECASE)
# As in "Ran out of memory in memory space hbm. Used 20.50G of 15.75G hbm."
_USED = re.compile(r"Used (\d+(?:\.\d+)?)([BKMGT]) of ")


def is_refusal(message: str) -> bool:
    return "RESOURCE_EXHAUSTED" in message and not _OF_A_KERNEL.search(summarize(message))


def summarize(message: str) -> str:
    return message.strip().partition("\n")[0]


def get_stated_peak(message: str) -> int:
    """Returns 0 if the message states none."""
    found = _USED.search(message)
    return int(float(found[1]) * 1024 ** "BKMGT".index(found[2])) if found else 0
