"""Writes tests/suite/stablehlo/modules: some of the programs as JAX lowers them, each with a check of JAX's values.

With them `cargo test` covers JAX's own text, and needs no Python. Name some programs to write only those.
"""

import sys
from pathlib import Path

import jax
import numpy as np

from programs import DIFFERENTIATED, OTHERS

FOLDER = Path(__file__).parents[1] / "suite/stablehlo/modules"
PRETTY = """cumulative windows_at scatters pooling_gradient fourier qr scan_gradient branches odd_floats odd_sorts
    integers precision while_loops tridiagonal solves tiled_pooling_gradient short_sorts reflected_complex reductions
    reductions_complex general_spectra general_spectra_complex compressed_rows high_words row_gradients table_loops"""
GENERIC = "convolution gathers sharding"


def constant(x, tensor):
    x = np.asarray(x)
    elements = str(x.tolist()).lower() if x.dtype == bool else f'"0x{x.tobytes().hex()}"'
    return f"stablehlo.constant dense<{elements}> : {tensor}"


def record(name, generic):
    function, x = (DIFFERENTIATED | OTHERS)[name]
    lowered = jax.jit(function).lower(x)
    module = lowered.compiler_ir()
    signature = next(op for op in module.body.operations if op.operation.name == "func.func").type
    text = module.operation.get_asm(print_generic_op_form=generic, enable_debug_info=False)
    lines = [
        f"%x = {constant(x, signature.inputs[0])}",
        f"%y:{len(signature.results)} = call @{name}_of(%x) : {signature}",
    ]
    for n, (y, tensor) in enumerate(zip(jax.tree.leaves(lowered.compile()(x)), signature.results, strict=True)):
        lines.append(f"%want{n} = {constant(y, tensor)}")
        lines.append(f"stablehlo.custom_call @check.expect_almost_eq(%y#{n}, %want{n}) : ({tensor}, {tensor}) -> ()")
    text = text.replace("@main", f"@{name}_of").replace('"main"', f'"{name}_of"')
    main = "\n  ".join(["func.func @main() {", *lines, "return"])
    (FOLDER / f"{name}.mlir").write_text(f"// Lowered by JAX {jax.__version__}.\n{text.rstrip()}\n{main}\n}}\n")


for name in sys.argv[1:] or f"{PRETTY} {GENERIC}".split():
    record(name, name in GENERIC.split())
