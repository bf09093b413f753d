"""Runs an exported training step on XLA, with each batch sharded over the devices of several processes.

FOLDER holds step.mlir, state/0.npy, 1.npy, ... and batches/0.npy, 1.npy, ... The step takes the state and then a batch,
and gives the next state and then a loss. Each file of batches has one row for each step. Process 0 prints the losses
as they come. It writes them to losses.npy, and the last state to trained/0.npy, 1.npy, ... A check that fails, such as
that a label is in range, ends every process with its message, and nothing is written.
"""

# Parts of JAX have no annotations.
# mypy: allow-untyped-calls

import argparse
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import jax
import numpy as np
from jax._src import distributed, xla_bridge
from jax.extend.backend import register_backend_factory
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxlib import _jax

from bridge import CheckError, load

LOOPBACK = "127.0.0.1"


def arrays(folder: Path) -> list[np.ndarray]:
    return [np.load(folder / f"{n}.npy", mmap_mode="r") for n in range(len(list(folder.glob("*.npy"))))]


def train(folder: Path) -> None:
    mesh = Mesh(np.array(jax.devices()), "batch")
    everywhere, by_rows = NamedSharding(mesh, PartitionSpec()), NamedSharding(mesh, PartitionSpec("batch"))

    def place(x: np.ndarray, sharding: NamedSharding) -> jax.Array:
        return jax.make_array_from_callback(x.shape, sharding, lambda index: np.array(x[index]))

    step = load((folder / "step.mlir").read_text(), out_shardings=everywhere)
    state = [place(x, everywhere) for x in arrays(folder / "state")]
    losses = []
    for batch in zip(*arrays(folder / "batches"), strict=True):
        *state, loss = jax.block_until_ready(step(*state, *(place(x, by_rows) for x in batch)))
        if jax.process_index() == 0:
            losses.append(float(loss))
            print(losses[-1], flush=True)
    if jax.process_index() == 0:
        np.save(folder / "losses.npy", losses)
        (folder / "trained").mkdir(exist_ok=True)
        for n, x in enumerate(state):
            np.save(folder / "trained" / f"{n}.npy", x)


def join(coordinator: str, processes: int, rank: int, host: str) -> None:
    """Left to itself, JAX listens on every interface, and its CPU collectives on the machine's public address."""

    def cpu_client() -> _jax.Client:
        assert distributed.global_state.client is not None
        return xla_bridge.make_cpu_client(_jax.make_gloo_tcp_collectives(distributed.global_state.client, host))

    jax.distributed.initialize(
        coordinator, processes, rank, coordinator_bind_address=coordinator, cluster_detection_method="deactivate"
    )
    register_backend_factory("cpu", cpu_client, priority=0, fail_quietly=False)


def launch(folder: Path, processes: int) -> int:
    """Starts every process on this machine, and ends the others if one fails."""
    with socket.create_server((LOOPBACK, 0)) as probe:
        coordinator = f"{LOOPBACK}:{probe.getsockname()[1]}"
    command = [sys.executable, __file__, str(folder), f"--processes={processes}", f"--coordinator={coordinator}"]
    workers = [subprocess.Popen([*command, f"--rank={rank}"]) for rank in range(processes)]
    with ThreadPoolExecutor(processes) as pool:
        try:
            return int(any(end.result() for end in as_completed(pool.submit(worker.wait) for worker in workers)))
        finally:
            for worker in workers:
                worker.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--processes", type=int, default=1, help="how many take part; 1 by default")
    parser.add_argument("--coordinator", metavar="ADDRESS:PORT", help="of process 0; without it, all are started here")
    parser.add_argument("--rank", type=int, default=0, help="this process's number")
    parser.add_argument("--host", default=LOOPBACK, help="this machine's address, for collectives between CPUs")
    options = parser.parse_args()
    if not (options.folder / "step.mlir").is_file():
        parser.error(f"there is no step.mlir in {options.folder}")
    if options.coordinator:
        join(options.coordinator, options.processes, options.rank, options.host)
    elif options.processes > 1:
        sys.exit(launch(options.folder, options.processes))
    try:
        train(options.folder)
    except CheckError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
