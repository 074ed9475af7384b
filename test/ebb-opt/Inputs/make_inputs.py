"""Writes inputs that are too odd or too large to keep, into the given folder."""

import codecs
import gzip
import sys
from pathlib import Path

SMALL = (Path(__file__).parent / "small.mlir").read_text(encoding="utf-8")
CRLF = SMALL.replace("\n", "\r\n")
DEEP = 50_000


def nest(opening, inner, closing, depth=DEEP):
    return opening * depth + inner + closing * depth


def with_attribute(value):
    return f"module attributes {{my.value = {value}}} {{}}\n"


def chain(sigil, first, link, length):
    """Defines aliases of which each uses the one before. The last is `last`."""
    lines = [f"{sigil}a0 = {first}"]
    lines += [f"{sigil}a{i + 1} = {link.replace('@', f'{sigil}a{i}')}" for i in range(length)]
    return "\n".join([*lines, f"{sigil}last = {sigil}a{length}\n"])


def frames(count):
    link = 'loc(callsite("f" at @))'
    return chain("#", 'loc("f")', link, count) + "module {} loc(#last)\n"


def branches(depth):
    body = nest('"stablehlo.case"(%i) ({\n', "", "stablehlo.return }) : (!i) -> ()\n", depth)
    return f"!i = tensor<i32>\nfunc.func @main(%i: !i) {{\n{body}return\n}}\n"


INPUTS = {
    "bom": codecs.BOM_UTF8 + SMALL.encode(),
    "crlf": CRLF,
    "cr": SMALL.replace("\n", "\r"),
    "le": SMALL.encode("utf-16-le"),
    "be": SMALL.encode("utf-16-be"),
    "le-bom": codecs.BOM_UTF16_LE + CRLF.encode("utf-16-le"),
    "be-bom": codecs.BOM_UTF16_BE + SMALL.encode("utf-16-be"),
    "le-misspelt": CRLF.replace("tanh", "tanhh").encode("utf-16"),
    "le-cut": SMALL.encode("utf-16")[:-1],
    "empty": "",
    "comments": "// Nothing.\n\n",
    "aliases": '#loc = loc("x")\n',
    "cut": SMALL[: SMALL.index("  return")],
    "gzip": gzip.compress(SMALL.encode()),
    "artifact": b"ML\xefR\x0dStableHLO_v1.13.0\x00\x01",
    "exported": b"\x38\x00\x00\x00ML\xefR\x0dStableHLO_v1.13.0\x00\x01",
    "bad-bytecode": b"ML\xefR\x0dMLIR23\x00\x01",
    "colours": SMALL.replace("return", "\x1b[1mreturn\x1b[0m"),
    "pasted": SMALL.replace("  return", "\N{NO-BREAK SPACE} return"),
    "hlo": "HloModule jit_f, entry_computation_layout={()->f32[]}\n",
    "long-line": "func.func private @f()\n"
    + with_attribute(f"[{'1, ' * 40_000}oops, {'2, ' * 40_000}3]"),
    "regions": branches(DEEP),
    "attributes": with_attribute(nest("[", "", "]")),
    "types": with_attribute(nest("tuple<", "f32", ">")),
    "locations": "module {} loc(" + nest('"f"(', '"g"', ")") + ")",
    "affine": with_attribute(f"affine_map<(d0) -> ({'d0 + ' * DEEP}1)>"),
    "attribute-aliases": chain("#", "1", "[@]", DEEP) + with_attribute("#last"),
    "type-aliases": chain("!", "f32", "tuple<@>", DEEP) + with_attribute("!last"),
    "location-aliases": frames(DEEP),
    "doubling": chain("#", "1", "[@, @]", 60) + with_attribute("#last"),
    "deep-regions": branches(490),
    "deep-traceback": frames(1000),
}

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for name, contents in INPUTS.items():
    (folder / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
