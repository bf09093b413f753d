"""Exchanges files with NumPy, PyTorch and Python's safetensors.

    python tests/suite/files/peers.py write    writes the fixtures that `cargo test` reads
    python tests/suite/files/peers.py check    loads the files in `fixtures/ours`, which `cargo test` proves are what we write

It needs `pip install numpy ml_dtypes safetensors torch`.
"""

import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import safetensors.numpy
import safetensors.torch
import torch

FIXTURES = Path(__file__).with_name("fixtures")
TYPES = {
    "bool": np.bool_,
    **{f"i{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
    **{f"f{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    "bf16": ml_dtypes.bfloat16,
    "c64": np.complex64,
    "c128": np.complex128,
}


def sample(name):
    """The same as `sample` in mod.rs."""
    counts = np.arange(24).reshape(2, 3, 4)
    by_kind = {"i": counts - 5, "u": counts * 10, "c": counts - 5 + 0.5j * counts}
    values = counts % 3 == 0 if name == "bool" else by_kind.get(name[0], counts / 4 - 1)
    return values.astype(TYPES[name])


def samples():
    """The same as `samples` in mod.rs."""
    return {name: sample(name) for name in TYPES} | {"scalar": np.array(2.5), "empty": np.zeros((0, 3), np.float32)}


def to_torch(x):
    return torch.tensor(x.astype(np.float32)).bfloat16() if x.dtype == ml_dtypes.bfloat16 else torch.tensor(x)


def write():
    folder, arrays = FIXTURES / "theirs", samples()
    folder.mkdir(parents=True, exist_ok=True)
    for major in (1, 2, 3):
        with open(folder / f"version_{major}.npy", "wb") as file:
            np.lib.format.write_array(file, arrays["f32"], (major, 0))
    np.save(folder / "fortran_big_endian.npy", np.asfortranarray(arrays["f32"].astype(">f4")))
    np.save(folder / "scalar.npy", arrays["scalar"])
    np.save(folder / "empty.npy", arrays["empty"])

    np.savez(folder / "stored.npz", **arrays)
    np.savez_compressed(folder / "fortran.npz", **{name: np.array(x, order="F") for name, x in arrays.items()})
    swapped = {name: x if name == "bf16" else x.astype(x.dtype.newbyteorder(">")) for name, x in arrays.items()}
    np.savez_compressed(folder / "big_endian.npz", **swapped)
    np.savez_compressed(
        folder / "mixed.npz",
        numbers=arrays["f32"],
        zeros=np.zeros(100_000, np.int32),
        strings=np.array(["a", "bc"]),
        dates=np.array(["2000-01-01"], "datetime64[D]"),
        records=np.zeros(2, [("größe", "f4"), ("数", "i4")]),
        objects=np.array([{}, None]),
    )

    tensors = {name: to_torch(x) for name, x in arrays.items() if name != "c128"}
    safetensors.torch.save_file(tensors, folder / "all_types.safetensors", {"format": "pt"})
    layers = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.BatchNorm1d(2)).bfloat16()
    torch.nn.init.constant_(layers[0].weight, 0.25)
    torch.nn.init.constant_(layers[0].bias, -1.5)
    extra = {"eight_bit": torch.ones(4).to(torch.float8_e4m3fn)}
    safetensors.torch.save_file(layers.state_dict() | extra, folder / "state_dict.safetensors", {"format": "pt"})
    torch.save({"w": torch.ones(1)}, folder / "pickle.pt")


def expect(found, wanted):
    assert sorted(found) == sorted(wanted), sorted(found)
    for name, x in wanted.items():
        loaded = found[name].view(ml_dtypes.bfloat16) if found[name].dtype == "V2" else found[name]
        np.testing.assert_array_equal(loaded, x, name, strict=True)


def check():
    folder, arrays = FIXTURES / "ours", samples()
    expect({"f32": np.load(folder / "sample.npy")}, {"f32": arrays["f32"]})
    expect(np.load(folder / "samples.npz"), arrays)
    expect(np.load(folder / "samples_compressed.npz"), arrays)
    del arrays["c128"]
    expect(safetensors.numpy.load_file(folder / "samples.safetensors"), arrays)
    tensors = safetensors.torch.load_file(folder / "samples.safetensors")
    torch.testing.assert_close(tensors, {name: to_torch(x) for name, x in arrays.items()}, rtol=0, atol=0)
    print("NumPy, PyTorch and safetensors load our files")


if __name__ == "__main__":
    {"write": write, "check": check}.get("".join(sys.argv[1:]), lambda: sys.exit(__doc__))()
