"""Compares each workload's peak memory with XLA's. Run it from the project's root."""

import os
import sys

import jax

from compare import OURS, run
from on_jax import WORKLOADS

RATIO = 1.25
PER_THREAD = 2 << 20


def xla_bytes(name):
    f, args = WORKLOADS[name][1]()
    analysis = jax.jit(f).lower(*args).compile().memory_analysis()
    return analysis.argument_size_in_bytes + analysis.output_size_in_bytes + analysis.temp_size_in_bytes


def main():
    threads = int(os.environ.get("TRACELIFT_THREADS", os.cpu_count()))
    print("| workload | ours MB | JAX MB |\n|---|---|---|")
    over = []
    for row in run(OURS + sys.argv[1:]):
        ours, theirs = row["peak_bytes"], xla_bytes(row["name"])
        print(f"| {row['name']} | {ours / 1e6:.2f} | {theirs / 1e6:.2f} |")
        if ours > RATIO * theirs + threads * PER_THREAD:
            over.append(row["name"])
    if over:
        sys.exit(f"over {RATIO} times XLA's memory and 2 MB a thread: {' '.join(over)}")


if __name__ == "__main__":
    main()
