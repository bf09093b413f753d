"""Lowers each workload with JAX, runs the text with `tracelift run`, checks its values, and compares its time with that
of our own version. Run it from the repository's root.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

import jax
import numpy as np

from on_jax import WORKLOADS


def build(*target):
    """The path of a release binary."""
    command = ["cargo", "build", "--release", "--quiet", "--message-format=json", *target]
    messages = map(json.loads, subprocess.check_output(command, text=True).splitlines())
    return next(m["executable"] for m in messages if m.get("executable") and m["target"]["name"] == target[-1])


def agrees(got, want):
    """An escape time on the edge of a fractal depends on the last bit, so integers may differ in a few places."""
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return False
    if want.dtype.kind == "i":
        return np.mean(got != want) < 1e-3
    return np.linalg.norm(got - want) <= (1e-4 if want.dtype == np.float32 else 1e-9) * np.linalg.norm(want)


def lower(name, folder):
    """The arguments of `tracelift run`, and JAX's outputs."""
    f, arguments = WORKLOADS[name][1]()
    f = jax.jit(f, keep_unused=True)
    (folder / "f.mlir").write_text(f.lower(*arguments).as_text())
    files = [folder / "f.mlir"]
    for n, leaf in enumerate(jax.tree.leaves(arguments)):
        files.append(folder / f"input{n}.npy")
        np.save(files[-1], leaf)
    return files, [np.asarray(leaf) for leaf in jax.tree.leaves(f(*arguments))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="workloads or groups; all by default")
    parser.add_argument("--rounds", type=int, default=3, help="each side's best round counts")
    parser.add_argument("--mean", type=float, default=1.3, help="fail over this geometric mean of the ratios")
    parser.add_argument("--binaries", nargs=2, metavar=("TRACELIFT", "WORKLOADS"), help="use these instead of building")
    args = parser.parse_args()
    names = [n for n, (group, _) in WORKLOADS.items() if not args.names or {n, group} & set(args.names)]
    if not names:
        parser.error(f"the workloads are {' '.join(WORKLOADS)}")
    tracelift, workloads = args.binaries or (build("--bin", "tracelift"), build("--bench", "workloads"))

    ratios, faults = [], []
    print("| workload | imported µs | ours µs | ratio | first call ms |\n" + "|---" * 5 + "|")
    for name in names:
        with tempfile.TemporaryDirectory() as path:
            folder = Path(path)
            files, wanted = lower(name, folder)
            subprocess.run([tracelift, "run", *files, "--out", folder], check=True)
            if not all(agrees(np.load(folder / f"{n}.npy"), want) for n, want in enumerate(wanted)):
                faults.append(name)
            sides = [tracelift, "run", *files, "--time"], [workloads, name]
            rounds = [[json.loads(subprocess.check_output(side)) for side in sides] for _ in range(args.rounds)]
        imported, ours = (min(row["median_us"] for row in rows) for rows in zip(*rounds, strict=True))
        first_call = min(row["first_call_ms"] for row, _ in rounds)
        ratios.append(imported / ours)
        print(f"| {name} | {imported:.1f} | {ours:.1f} | {ratios[-1]:.2f} | {first_call:.1f} |", flush=True)
    print(f"\nimported over ours: mean {geometric_mean(ratios):.2f}, worst {max(ratios):.2f}")
    sys.exit(f"wrong values: {' '.join(faults)}" if faults else geometric_mean(ratios) > args.mean)


if __name__ == "__main__":
    main()
