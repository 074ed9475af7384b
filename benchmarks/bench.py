"""Takes the measurements: exports workloads, runs ebb-opt on them, and asks the judge."""

import hashlib
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
JUDGE = HERE / "xla/judge"
JUDGE_PARTS = "judge.py", "kernels.py", "copies.py", "h100.txtpb"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ebb/judgements"

OVERSIZED = ["small_lm", "long_lm", "kernel_fit", "contrastive", "rays", "private_sgd"]

Figures = dict[str, float]


class Refused(Exception):
    """ebb-opt wrote no module; the text is its first line of error."""


@dataclass(frozen=True)
class Fit:
    file: Path
    seconds: float
    resident_bytes: int


def say(*words: object) -> None:
    print(*words, file=sys.stderr, flush=True)


def judge(command: str, *files: Path, fresh: bool = False) -> Figures:
    """Answers are cached by the contents of the files and of the judge itself."""
    key = hashlib.sha256(command.encode())
    for file in (JUDGE, *(HERE / "xla" / part for part in JUDGE_PARTS), *files):
        key.update(hashlib.sha256(file.read_bytes()).digest())
    entry = CACHE / key.hexdigest()
    if fresh or not entry.exists():
        say("judge", command, *(file.name for file in files))
        done = subprocess.run([JUDGE, command, *files], stdout=subprocess.PIPE, text=True)
        if not done.stdout:
            raise SystemExit(f"the judge failed on {files[-1]}")
        CACHE.mkdir(parents=True, exist_ok=True)
        partial = entry.with_suffix(f".{os.getpid()}")
        partial.write_text(json.dumps(json.loads(done.stdout) | {"passed": done.returncode == 0}))
        partial.replace(entry)
    return json.loads(entry.read_text())


class Bench:
    """Reads workloads from `workloads`, or exports them if that is None; writes into `out`."""

    def __init__(self, ebb_opt: Path, workloads: Path | None, out: Path) -> None:
        self.ebb_opt, self.workloads, self.out = ebb_opt, workloads, out
        self.ebb_run = ebb_opt.with_name("ebb-run")
        self.exported: set[str] = set()
        self.fits: dict[tuple[str, int | str], Fit | Refused] = {}
        out.mkdir(parents=True, exist_ok=True)

    def file(self, name: str) -> Path:
        """`name` is like `mlp`, `mlp.by-hand`, `mlp.medium` or `mlp.tiny`."""
        model = name.split(".")[0]
        is_oversized = model.startswith(tuple(OVERSIZED))
        if self.workloads:
            folder = self.workloads / "oversized" if is_oversized else self.workloads
        elif model.startswith("cudnn_"):
            folder = HERE / "workloads"  # Exporting these needs a GPU.
        else:
            folder = self.out / "workloads"
            if model not in self.exported:
                say("export", model)
                command = [
                    str(JUDGE),
                    "python",
                    str(HERE / f"workloads/{'oversized' if is_oversized else 'export'}.py"),
                    str(folder),
                    model,
                ]
                if subprocess.run(command, env=os.environ | {"JAX_PLATFORMS": "cpu"}).returncode:
                    raise SystemExit(f"could not export {model}")
                self.exported.add(model)
        file = folder / f"{name}.mlir"
        if not file.exists():
            raise SystemExit(f"{file} is missing")
        return file

    def report(self, file: Path) -> Figures:
        report = self.out / "report.json"
        self.run(file, f"--ebb-report=json={report}", Path(os.devnull))
        return json.loads(report.read_text())

    def peak(self, file: Path) -> int:
        """The peak according to ebb."""
        return int(self.report(file)["peak_bytes"])

    def estimate(self, name: str, budget: int | str, options: str) -> Figures:
        """The result of a fit, by ebb's own figures."""
        result = self.out / "fit.json"
        flag = f"--ebb-fit=budget={budget} json={result} {options}"
        self.run(self.file(name), flag, Path(os.devnull))
        return json.loads(result.read_text())

    def fit(self, name: str, budget: int | str) -> Fit:
        if (name, budget) not in self.fits:
            file, fitted = self.file(name), self.out / f"{name}.{budget}.mlir"
            say("fit", name, "into", budget)
            try:
                self.fits[name, budget] = self.run(file, f"--ebb-fit=budget={budget}", fitted)
            except Refused as refusal:
                self.fits[name, budget] = refusal
        fit = self.fits[name, budget]
        if isinstance(fit, Refused):
            raise fit
        return fit

    def run(self, file: Path, flag: str, output: Path) -> Fit:
        start = time.monotonic()
        command = [str(self.ebb_opt), str(file), flag, "-o", str(output)]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            assert process.stderr
            log = process.stderr.read()
            # Only wait4 gives the resident size of this one child.
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            say(log)
            errors = (line.split("error: ")[1] for line in log.splitlines() if "error: " in line)
            raise Refused(next(errors, f"exit status {process.returncode}"))
        return Fit(output, time.monotonic() - start, usage.ru_maxrss * 1024)
