"""Times the object files of `main.rs` beside CasADi's generated C, and the building of both.

Run it from the project's root. It fails if a Jacobian is wrong, or if the one that the example uses misses a target.
"""

import argparse
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import casadi as ca
import models
import numpy as np

HORIZON = 20
# The function that `examples/mpc` calls, and its least speed-ups of running and of building.
EXAMPLE = "quadrotor_horizon"
TARGETS = 1, 20


def build_peer(name, folder):
    """The function, and the milliseconds that it took to derive it, generate its C and compile that."""
    start = time.perf_counter()
    function = models.jacobians(name)
    generator = ca.CodeGenerator("peer.c")
    generator.add(function)
    generator.generate(f"{folder}/")
    subprocess.run(["gcc", "-O3", "-march=native", "-c", "peer.c"], cwd=folder, check=True)
    return function, (time.perf_counter() - start) * 1e3


def measure(ours, function, ticks, folder):
    """The nanoseconds of both sides, once ours has been checked against the peer."""
    states, controls = function.size1_in(0), function.size1_in(1)
    macros = {"HEADER": f'"{ours}.h"', "OURS": ours, "WORKSPACE": f"{ours.upper()}_WORKSPACE_BYTES"}
    macros |= {"TICKS": ticks, "STATES": states, "CONTROLS": controls}
    timer = Path(__file__).resolve().with_name("timer.c")
    flags = [f"-D{name}={value}" for name, value in macros.items()]
    subprocess.run(["gcc", "-O2", "-I.", *flags, timer, f"{ours}.o", "peer.o", "-lm"], cwd=folder, check=True)

    random = np.random.default_rng(0)
    x, u = random.uniform(-1, 1, (ticks, states)), random.uniform(1, 3, (ticks, controls))
    done = subprocess.run([f"{folder}/a.out"], input=x.tobytes() + u.tobytes(), capture_output=True, check=True)
    right = [np.array(function(*point)[side]) for side in (0, 1) for point in zip(x, u, strict=True)]
    np.testing.assert_allclose(np.frombuffer(done.stderr), np.concatenate(right, axis=None), rtol=1e-9, atol=1e-12)
    return [float(word) for word in done.stdout.split()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ours", default="cargo bench --quiet --bench objects --", help="the command of our side")
    args = parser.parse_args()
    misses = []
    with tempfile.TemporaryDirectory() as folder:
        printed = subprocess.run([*shlex.split(args.ours), folder], check=True, stdout=subprocess.PIPE).stdout
        our_builds = map(float, printed.split())
        print(
            f"{'':18} {'run, ns':>8} {'CasADi':>8} {'ratio':>6} {'build, ms':>10} {'CasADi':>8} {'ratio':>6}", end=" "
        )
        print(f"{'all widths':>11} {'ratio':>6}")
        for name in models.MODELS:
            function, their_build = build_peer(name, folder)
            for ours, ticks in (name, 1), (f"{name}_horizon", HORIZON):
                (run, their_run), build = measure(ours, function, ticks, folder), next(our_builds)
                ratios = their_run / run, their_build / build
                print(f"{ours:18} {run:8.0f} {their_run:8.0f} {ratios[0]:6.2f}", end=" ")
                print(f"{build:10.1f} {their_build:8.0f} {ratios[1]:6.1f}", end=" ")
                whole = next(our_builds)
                print(f"{whole:11.1f} {their_build / whole:6.1f}", flush=True)
                if ours == EXAMPLE and any(ratio < target for ratio, target in zip(ratios, TARGETS, strict=True)):
                    misses.append(ours)
    if misses:
        sys.exit(f"below the target: {', '.join(misses)}")


if __name__ == "__main__":
    main()
