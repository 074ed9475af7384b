"""Makes the web page of a report, and inputs for it."""

import re
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
CHAIN = (ROOT / "test/Inputs/chain.mlir").read_text()
TRANSFORMER = (ROOT / "examples/transformer.mlir").read_text()

MARKUP = "</title></td></svg><script>document.title='x'</script><img src=x>&lt;\"'<!--"


def chain_named(name):
    """`name` becomes the name of the entry, of an argument and of the source file."""
    quoted = '"' + "".join(f"\\{byte:02X}" for byte in name) + '"'
    text = CHAIN.replace('"model.py"', quoted).replace('"x"', quoted)
    return text.replace("@main", "@" + quoted)


def chain_scoped(name):
    """`name` becomes a scope of each op."""
    quoted = "".join(f"\\{byte:02X}" for byte in name)
    return re.sub(r'loc\(("model.py".*)\)', lambda x: f'loc("jvp({quoted})/dot"({x[1]}))', CHAIN)


def make_page(ebb, text, *flags, options=""):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "report.html"
        quiet = "--mlir-diagnostic-verbosity-level=errors"
        ebb.run(text, *flags, f"--ebb-report=html={file} {options}".strip(), quiet)
        return file.read_text(encoding="utf-8")
