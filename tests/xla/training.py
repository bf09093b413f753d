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

with tempfile.TemporaryDirectory() as folder:
    ours = np.array(subprocess.check_output([sys.argv[1], folder], text=True, timeout=600).split(), float)
    dump = Path(folder, "dump")
    variables = os.environ | {"XLA_FLAGS": f"--xla_dump_to={dump}"}
    # Gloo writes to the standard output of every process at once, so the losses are read from their file.
    subprocess.check_output([sys.executable, TRAIN, folder, "--processes=2"], env=variables, timeout=600)
    theirs = np.load(Path(folder, "losses.npy"))
    compiled = "".join(path.read_text() for path in dump.glob("*after_optimizations.txt"))

    labels = np.load(Path(folder, "batches/1.npy"))
    labels[2, -1] = 12
    np.save(Path(folder, "batches/1.npy"), labels)
    command = [sys.executable, TRAIN, folder, "--processes=2"]
    failed = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)

assert failed.returncode and "index 12" in failed.stderr and "export_digits.rs" in failed.stderr, failed.stderr
assert "all-reduce" in compiled, "the batch was not sharded"
assert len(ours) == 100 and ours[-10:].mean() < ours[0] / 5, "the model did not learn"
np.testing.assert_allclose(theirs, ours, rtol=0, atol=1e-4, strict=True)
print(f"training in two processes: {len(ours)} losses differ from ours by at most {np.abs(theirs - ours).max():.1e}")
