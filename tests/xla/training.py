"""Trains the digits classifier on XLA in two processes on 127.0.0.1, and compares the losses with those of our own run.

python tests/xla/training.py EXPORT_DIGITS
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

TRAIN = Path(__file__).parents[2] / "scripts/xla/train.py"


def losses(command, **variables):
    output = subprocess.check_output(command, env=os.environ | variables, text=True, timeout=600)
    # Gloo reports its connections in brackets.
    return np.array([float(line) for line in output.splitlines() if line[:1].isdigit()])


with tempfile.TemporaryDirectory() as folder:
    ours = losses([sys.argv[1], folder])
    dump = Path(folder, "dump")
    theirs = losses([sys.executable, TRAIN, folder, "--processes=2"], XLA_FLAGS=f"--xla_dump_to={dump}")
    compiled = "".join(path.read_text() for path in dump.glob("*after_optimizations.txt"))

assert "all-reduce" in compiled, "the batch was not sharded"
assert len(ours) == 100 and ours[-10:].mean() < ours[0] / 5, "the model did not learn"
np.testing.assert_allclose(theirs, ours, rtol=0, atol=1e-4, strict=True)
print(f"training in two processes: {len(ours)} losses differ from ours by at most {np.abs(theirs - ours).max():.1e}")
