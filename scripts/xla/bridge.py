"""Calls StableHLO text from JAX, like any other JAX function."""

# Parts of JAX have no annotations.
# mypy: allow-untyped-calls

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.extend.mlir import ir
from jax.extend.mlir.dialects import func
from jax.interpreters import mlir

# Exported programs count and index with 64 bits.
jax.config.update("jax_enable_x64", True)

ELEMENT_TYPES = {
    "i1": "bool",
    "f16": "float16",
    "bf16": "bfloat16",
    "f32": "float32",
    "f64": "float64",
    "complex<f32>": "complex64",
    "complex<f64>": "complex128",
}


def array_type(tensor: Any) -> jax.core.ShapedArray:
    name = str(tensor.element_type)
    return jax.core.ShapedArray(tensor.shape, jnp.dtype(ELEMENT_TYPES.get(name) or name.replace("i", "int")))


def load(text: str) -> Callable[..., Sequence[jax.Array]]:
    """The module's `@main` as a jitted function. XLA sees inside it, so it fuses and shards as JAX's own code does."""
    with mlir.make_ir_context():
        main: Any = ir.SymbolTable(ir.Module.parse(text).operation)["main"]
        inputs, outputs = ([array_type(tensor) for tensor in side] for side in (main.type.inputs, main.type.results))

    def result_types(*arguments: jax.core.ShapedArray) -> list[jax.core.ShapedArray]:
        if [(x.shape, x.dtype) for x in arguments] != [(x.shape, x.dtype) for x in inputs]:
            raise TypeError(f"the program takes {inputs}, but got {list(arguments)}")
        return outputs

    def lower(context: Any, *arguments: Any) -> Any:
        module, symbols = ir.Module.parse(text), context.module_context.symbol_table
        name = mlir.merge_mlir_modules(context.module_context.module, "tracelift", module, symbols)
        return func.CallOp(symbols[name].type.results, ir.FlatSymbolRefAttr.get(name), list(arguments)).results

    primitive = Primitive("tracelift")
    primitive.multiple_results = True
    primitive.def_abstract_eval(result_types)
    mlir.register_lowering(primitive, lower)
    return jax.jit(lambda *arguments: primitive.bind(*arguments))
