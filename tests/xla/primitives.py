"""Exports the corners of the IR with `tracelift export`, and compares XLA's results with those of `tracelift run`.

python tests/xla/primitives.py TRACELIFT
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
PROGRAM = ROOT / "tests/suite/stablehlo/primitives.tl"
sys.path.insert(0, str(ROOT / "scripts/xla"))

from bridge import load

results = load(subprocess.check_output([sys.argv[1], "export", PROGRAM], text=True))()
with tempfile.TemporaryDirectory() as folder:
    subprocess.run([sys.argv[1], "run", PROGRAM, "--out", folder], check=True)
    for n, got in enumerate(map(np.asarray, results)):
        tolerance = 1e-5 if got.dtype.kind in "fc" else 0
        np.testing.assert_allclose(got, np.load(f"{folder}/{n}.npy"), tolerance, err_msg=f"output {n}", strict=True)
print(f"primitives: {len(results)} outputs agree")
