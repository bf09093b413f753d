"""Checks tracelift on a GPU, and times it there beside JAX. Each step runs in a checkout of the project.

    python scripts/xla/gpu.py build FOLDER    # needs Rust and no GPU. Copy FOLDER to the computer that has one
    python scripts/xla/gpu.py run FOLDER      # needs `pip install "jax[cuda13]"` and no Rust

`run` takes the plugin that JAX itself uses, unless --plugin names one. It runs the tests of devices and a sample of every
conformance family. It then times three workloads on both sides, with products in full f32 precision, and fails if a
result differs from JAX's or a time is over 10% longer.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
TARGETS = {"device": "--test", "conformance": "--test", "workloads": "--bench", "tracelift": "--bin"}
WORKLOADS = ["mlp_step", "cnn_grad", "transformer_grad"]
SLOWEST = 1.1

Row = dict[str, Any]


def rows(command: list[str], variables: dict[str, str]) -> list[Row]:
    """The lines of JSON that a command prints."""
    output = subprocess.check_output(command, cwd=ROOT, env=os.environ | variables, text=True)
    return [json.loads(line) for line in output.splitlines() if line.startswith("{")]


def build(folder: Path, profile: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    targets = [word for name, kind in TARGETS.items() for word in (kind, name)]
    command = ["cargo", "build", "--all-features", f"--profile={profile}", "--message-format=json-render-diagnostics"]
    for message in rows(command + targets, {}):
        if message.get("executable"):
            shutil.copy(message["executable"], folder / message["target"]["name"])


def installed_plugin() -> Path:
    found = sorted(Path(sysconfig.get_path("platlib")).glob("jax_plugins/*/xla_*_plugin.so"))
    if len(found) != 1:
        sys.exit(f"error: this Python has {len(found)} plugins for GPUs. Install one, or name one with --plugin")
    return found[0]


def passes_tests(folder: Path, plugin: Path) -> bool:
    variables = os.environ | {"TRACELIFT_PLUGIN": str(plugin), "TRACELIFT_CASES": str(ROOT / "tests/conformance/cases")}
    # The tests of loading need rustc, and no device.
    commands = [[str(folder / "device"), "--skip", "loading::"], [str(folder / "conformance"), "device::"]]
    ends = [subprocess.run([*command, "--nocapture"], env=variables, check=False) for command in commands]
    return not any(end.returncode for end in ends)


def agree(ours: list[list[float]], theirs: list[list[float]]) -> bool:
    """Compares each output's norm and its projection on fixed noise, as `benches/peers/compare.py` does."""
    pairs = zip(ours, theirs, strict=True)
    return all(abs(a[0] - b[0]) <= 1e-3 * b[0] + 1e-12 and abs(a[1] - b[1]) <= 0.02 for a, b in pairs)


def keeps_up(folder: Path, plugin: Path, rounds: int) -> bool:
    ours: list[Row] = []
    theirs: list[Row] = []
    for _ in range(rounds):
        ours += rows([str(folder / "workloads"), f"--plugin={plugin}", *WORKLOADS], {})
        # Naming the platform makes JAX fail where it would fall back to the CPU.
        variables = {"JAX_PLATFORMS": ours[0]["platform"], "JAX_DEFAULT_MATMUL_PRECISION": "highest"}
        theirs += rows([sys.executable, "benches/peers/peer.py", "jax", *WORKLOADS], variables)

    print(f"\nOn {ours[0]['kind']} ({ours[0]['platform']}), the best of {rounds} rounds:\n")
    print("| workload | ours µs | JAX µs | ratio | same results |\n|---|---|---|---|---|")
    verdicts = []
    for name in WORKLOADS:
        a, b = (min((r for r in side if r["name"] == name), key=lambda r: r["median_us"]) for side in (ours, theirs))
        ratio, same = a["median_us"] / b["median_us"], agree(a["outputs"], b["outputs"])
        print(f"| {name} | {a['median_us']:.0f} | {b['median_us']:.0f} | {ratio:.2f} | {'yes' if same else 'NO'} |")
        verdicts.append(same and ratio <= SLOWEST)
    return all(verdicts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=["build", "run"])
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--profile", default="release", help="Cargo's, for building; release by default")
    parser.add_argument("--plugin", type=Path, help="the PJRT plugin to run on")
    parser.add_argument(
        "--rounds", type=int, default=3, help="of timing, of which each side's best counts; 3 by default"
    )
    parser.add_argument("--only", choices=["tests", "times"], help="runs one of the two parts")
    options = parser.parse_args()
    folder = options.folder.resolve()
    if options.step == "build":
        return build(folder, options.profile)
    if missing := [name for name in TARGETS if not (folder / name).is_file()]:
        parser.error(f"{folder} lacks {', '.join(missing)}. Fill it with the step `build`")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    plugin = (options.plugin or installed_plugin()).absolute()
    tests = options.only == "times" or passes_tests(folder, plugin)
    times = options.only == "tests" or keeps_up(folder, plugin, options.rounds)
    if not (tests and times):
        sys.exit("error: " + ("a test has failed" if not tests else "a workload is too slow, or its results differ"))


if __name__ == "__main__":
    main()
