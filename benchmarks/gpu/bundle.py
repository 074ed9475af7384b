"""Writes the checks that need a GPU to a folder: `python bundle.py BUILD FOLDER`."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import export
from models import MEDIUM, MODELS

HERE = Path(__file__).parent
PARTS = "results", "measured", "copies", "rnn"


@dataclass(frozen=True)
class Bundle:
    build: Path
    folder: Path

    def call(self, tool: str, text: str, *flags: str) -> str:
        command = [str(self.build / "bin" / tool), "-", *flags]
        done = subprocess.run(command, input=text, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"{tool} exits with {done.returncode}:\n{done.stderr}")
        return done.stdout

    def fit(self, text: str) -> str:
        return self.call("ebb-opt", text, "--ebb-fit=budget=min target=ebb")

    def start(self) -> None:
        for part in PARTS:
            shutil.rmtree(self.folder / part, ignore_errors=True)
            (self.folder / part).mkdir(parents=True)
        shutil.copy(HERE / "check.py", self.folder)

    def emit(self, name: str, text: str) -> Path:
        program = self.folder / name
        self.call("ebb-run", text, "--device=cuda", f"--emit={program}")
        return program

    def add_results(self, name: str, text: str) -> None:
        """Both devices draw the same arguments from the default seed."""
        program = self.emit(f"results/{name}", text)
        count = len(json.loads((program / "program.json").read_text())["results"])
        (program / "expected").mkdir()
        outputs = [f"--outputs={program}/expected/{index}.npy" for index in range(count)]
        self.call("ebb-run", text, *outputs)

    def add_measured(self, name: str, text: str) -> None:
        """The report holds the predicted peak."""
        report = self.emit(f"measured/{name}", text) / "report.json"
        self.call("ebb-opt", text, f"--ebb-report=target=ebb json='{report}'")

    def add_copies(self, width: int = 4096) -> None:
        """At this width a product takes about as long as a copy."""
        text = (HERE / "host_copies.mlir").read_text()
        self.add_results("host_copies", text)
        wide = re.sub(r"(?<![\d.])8(?!\d)", str(width), text)
        self.emit("copies/host_copies", wide)

    def add_rnn(self) -> None:
        shutil.copy(self.build / "test/Rnn/RnnGpuCheck", self.folder / "rnn")
        shutil.copy(HERE.parents[1] / "test/Rnn/Inputs/rnn-vectors.json", self.folder / "rnn")
        self.add_results("odd_rnn", (HERE / "odd_rnn.mlir").read_text())


def write(bundle: Bundle) -> None:
    bundle.start()
    bundle.add_rnn()
    bundle.add_copies()
    for models, tiny, add in (
        (MODELS, True, bundle.add_results),
        (MEDIUM, False, bundle.add_measured),
    ):
        for name, build in models.items():
            label = f"{name}.{'tiny' if tiny else 'medium'}"
            print(f"ebb: bundling {label}", file=sys.stderr)
            text = export.stablehlo(build, tiny)
            add(label, text)
            add(f"{label}.fitted", bundle.fit(text))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    write(Bundle(Path(sys.argv[1]), Path(sys.argv[2])))
