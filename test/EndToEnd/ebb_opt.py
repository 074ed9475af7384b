"""Runs ebb-opt on text."""

import json
import subprocess
import tempfile
from pathlib import Path


class Refused(Exception):
    """ebb-opt reported an error, which is this exception's text."""


class EbbOpt:
    def __init__(self, path):
        self.path = path

    def run(self, text, *flags):
        done = subprocess.run([self.path, *flags], input=text, capture_output=True, text=True)
        if done.returncode == 1 and "error: " in done.stderr and "Sanitizer" not in done.stderr:
            raise Refused(done.stderr)
        assert done.returncode == 0, f"ebb-opt {' '.join(flags)} crashed:\n{done.stderr}"
        return done.stdout

    def fit(self, text, budget, options=""):
        return self.run(text, f"--ebb-fit=budget={budget} {options}".strip())

    def fit_lower(self, text, budget, options="", effort="default"):
        """As `fit`, for a test that would show nothing if the module stayed as it is."""
        fitted = self.fit(text, budget, f"effort={effort} {options}")
        assert self.peak(fitted, options) < self.peak(text, options), "the fit saved nothing"
        return fitted

    def shrink(self, text, options=""):
        """A quick fit at `min`, for tests of what any plan must keep."""
        return self.fit(text, "min", f"effort=fast {options}")

    def report(self, text, options=""):
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "report.json"
            self.run(text, f"--ebb-report=json={file} {options}".strip())
            return json.loads(file.read_text())

    def peak(self, text, options=""):
        return self.report(text, options)["peak_bytes"]

    def halfway(self, text, least, options=""):
        """The budget midway between the peaks of `text` and of its fitted form `least`."""
        return (self.peak(text, options) + self.peak(least, options)) // 2
