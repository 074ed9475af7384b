"""Checks that ebb-opt reads back what it prints, for every .mlir file given.

Each file is printed in its custom and in its generic form, and both must parse
to the module that the file held, locations included. With --jax, jaxlib must
also find that module in both, and print the same text as ebb-opt.
"""

import argparse
import difflib
import re
import subprocess
import sys
from pathlib import Path

GENERIC = "--mlir-print-op-generic"

# What a parser makes up for a value whose text has no location.
TEXT_POSITION = re.compile(r'loc\("(-|<stdin>)":\d+:\d+\)')

# The custom form of `func.func` leaves out a list of empty dictionaries.
NO_ATTRIBUTES = re.compile(r"(arg|res)_attrs = \[\{\}(, \{\})*\], ")


class MismatchError(Exception):
    pass


def run(tool, text, *flags):
    result = subprocess.run([tool, *flags], input=text, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise MismatchError(result.stderr)
    return result.stdout


def expect_equal(what, expected, actual):
    expected, actual = (NO_ATTRIBUTES.sub("", t).strip().splitlines() for t in (expected, actual))
    if expected != actual:
        lines = list(difflib.unified_diff(expected, actual, n=0, lineterm=""))
        raise MismatchError("\n".join([what] + [line[:300] for line in lines[2:12]]))


def print_with_jax(text, *, generic, locations):
    from jax.interpreters import mlir
    from jaxlib.mlir import ir

    try:
        with mlir.make_ir_context():
            printed = ir.Module.parse(text).operation.get_asm(
                print_generic_op_form=generic,
                enable_debug_info=locations,
                use_local_scope=locations,
            )
    except ir.MLIRError as error:
        raise MismatchError(f"jaxlib: {str(error)[:1000]}") from None
    return TEXT_POSITION.sub("loc(unknown)", printed)


def check(tool, text, with_jax):
    custom, generic = run(tool, text), run(tool, text, GENERIC)
    expect_equal("the custom form loses", generic, run(tool, custom, GENERIC))
    expect_equal("the generic form loses", custom, run(tool, generic))
    if not with_jax:
        return

    locations = "loc(" in custom
    original = print_with_jax(text, generic=True, locations=locations)
    for form, output in ("custom", custom), ("generic", generic):
        found = print_with_jax(output, generic=True, locations=locations)
        expect_equal(f"jaxlib finds another module in the {form} form", original, found)
    printed = print_with_jax(text, generic=False, locations=False)
    expect_equal("jaxlib prints it otherwise", printed, run(tool, printed))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, help="files, or folders")
    parser.add_argument("--ebb-opt", default="ebb-opt", help="the tool to check")
    parser.add_argument("--jax", action="store_true", help="compare with jaxlib too")
    args = parser.parse_args()

    files = []
    for path in args.paths:
        files += sorted(path.rglob("*.mlir")) if path.is_dir() else [path]
    passed = 0
    for file in files:
        try:
            check(args.ebb_opt, file.read_text(encoding="utf-8"), args.jax)
            passed += 1
        except MismatchError as error:
            print(f"FAIL: {file}: {error}", flush=True)
    print(f"{passed} of {len(files)} files pass")
    return 0 if files and passed == len(files) else 1


if __name__ == "__main__":
    sys.exit(main())
