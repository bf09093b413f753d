"""Runs exported conformance cases on XLA, and compares its results with the cases' own.

python tests/xla/cases.py EXPORTS [--per-family N] [FAMILY...], where the round trip in tests/conformance filled EXPORTS.
"""

import argparse
import json
import sys
from pathlib import Path

import jax.numpy as jnp
import numpy as np

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "scripts/xla"))

from bridge import load

KINDS = {"i": "int", "u": "uint", "f": "float", "bf": "bfloat", "c": "complex", "bool": "bool"}
TOLERANCES = {"f64": 1e-9, "c128": 1e-9, "f32": 5e-5, "c64": 5e-5, "f16": 4e-3, "bf16": 3e-2}


def travels(case):
    """XLA flushes subnormals, and regroups quotients that only just stay in range. `checks.py` tries the refusals."""
    regrouped = case["op"] in ("divide", "arctan2") and case["id"].endswith("-range")
    return "out" in case and not case["id"].endswith("-subnormal") and not regrouped


def array(entry):
    kind = entry["dtype"].rstrip("0123456789")
    read = {"c": lambda pair: complex(*map(float, pair)), "f": float, "bf": float}.get(kind, int)
    dtype = jnp.dtype(entry["dtype"].replace(kind, KINDS[kind]))
    return np.array([read(x) for x in entry["data"]], dtype).reshape(entry["shape"])


def agrees(got, entry):
    got, want, tolerance = np.asarray(got), array(entry), TOLERANCES.get(entry["dtype"])
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return False
    if tolerance is None:
        return np.array_equal(got, want)
    return np.allclose(got.astype(complex), want.astype(complex), tolerance, tolerance, equal_nan=True)


def faults(case, exports):
    inputs = [array(entry) for entry in case["args"] if isinstance(entry, dict)]
    parts = {"values": case["out"]}
    if case.get("jvp") is not None:
        parts["derivatives"] = [entry for entry in case["jvp"] + case["vjp"] if entry]
    for part, wanted in parts.items():
        text = (exports / f"{case['id'].replace('/', '.')}.{part}.mlir").read_text()
        try:
            results = load(text)(*inputs)
        except Exception as error:  # noqa: BLE001
            yield f"{case['id']}: {part}: {str(error)[:400]}"
            continue
        for number, (got, entry) in enumerate(zip(results, wanted, strict=True)):
            if not agrees(got, entry):
                yield f"{case['id']}: {part}: result {number} is {got.ravel()[:8]}, want {entry['data'][:8]}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exports", type=Path)
    parser.add_argument("families", nargs="*")
    parser.add_argument("--per-family", type=int, help="how many cases to take, evenly spaced; all by default")
    options = parser.parse_args()
    failed = False
    for path in sorted((ROOT / "tests/conformance/cases").glob("*.jsonl")):
        if options.families and path.stem not in options.families:
            continue
        cases = list(filter(travels, map(json.loads, path.read_text().splitlines())))
        count = min(options.per_family or len(cases), len(cases))
        found = [fault for n in range(count) for fault in faults(cases[n * len(cases) // count], options.exports)]
        print("\n".join([*found, f"{path.stem}: {count} cases, {len(found)} faults"]), flush=True)
        failed |= bool(found)
    sys.exit(failed)


if __name__ == "__main__":
    main()
