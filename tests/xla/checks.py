"""Exports a program with checks, and compares the errors that `bridge.load` raises with those of `tracelift run`.

python tests/xla/checks.py TRACELIFT
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import jax
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[2] / "scripts/xla"))

from bridge import CheckError, load

PROGRAM = """tracelift 1
fn main(x: f32[3], n: i8[3], limit: f32[]) {
  large: bool[3] = gt x, limit
  check[message="{} is over {} at {}: {}"] large, x, limit, n, large
  return x
}"""


def error_of(call):
    try:
        jax.block_until_ready(call())
    except (CheckError, jax.errors.JaxRuntimeError) as error:
        return str(error)
    raise AssertionError("the check was dropped")


x, n, low, high = np.float32([1, 2.5, 4]), np.int8([7, -8, 9]), np.float32(1.5), np.float32(5)
with tempfile.TemporaryDirectory() as folder:
    Path(folder, "f.tl").write_text(PROGRAM)
    paths = [f"{folder}/{name}" for name in ("f.tl", "x.npy", "n.npy", "limit.npy")]
    for path, value in zip(paths[1:], (x, n, low), strict=True):
        np.save(path, value)
    function = load(subprocess.check_output([sys.argv[1], "export", paths[0]], text=True))
    ours = subprocess.run([sys.argv[1], "run", *paths], capture_output=True, text=True, check=False).stderr

for call in (function, jax.jit(function)):
    (result,) = call(x, n, high)
    np.testing.assert_array_equal(result, x)
message = error_of(lambda: function(x, n, low))
assert message.startswith("2.5 is over 1.5 at -8: true") and ours == f"error: {message}\n", (message, ours)
assert message in error_of(lambda: jax.jit(function)(x, n, low))
print("checks: the error is the same, alone and under jax.jit")
