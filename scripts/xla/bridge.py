"""Calls StableHLO text from JAX, like any other JAX function."""

# Parts of JAX have no annotations.
# mypy: allow-untyped-calls

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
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


# tracelift's own names for the types of the values in a check's message.
KINDS = {"bool": "bool", "i": "int", "u": "uint", "f": "float", "bf": "bfloat", "c": "complex"}

Function = Callable[..., Sequence[jax.Array]]


class CheckError(RuntimeError):
    """A check of the program has failed, such as that an index is in range."""


class Checks:
    """The checks that an exported program lists, each as its message and the types of the values in it."""

    def __init__(self, main: Any) -> None:
        entries = main.attributes.get("tracelift.checks", [])
        self.entries = [[ir.StringAttr(item).value for item in ir.ArrayAttr(entry)] for entry in entries]

    def enforce(self, status: Any) -> None:
        """Raises the error that a status stands for, if any."""
        number, *words = np.asarray(status).tolist()
        if number == 0:
            return
        message, *types = self.entries[number - 1]
        values = []
        for name in types:
            kind = name.rstrip("0123456789")
            dtype, parts = jnp.dtype(name.replace(kind, KINDS[kind])), 2 if kind == "c" else 1
            bits = np.array([words.pop(0) for _ in range(parts)], f"u{dtype.itemsize // parts}")
            values.append(str(bits.view(dtype)[0]).lower())
        raise CheckError(
            "".join(piece + value for piece, value in zip(message.split("{}"), [*values, ""], strict=True))
        )


def array_type(tensor: Any) -> jax.core.ShapedArray:
    name = str(tensor.element_type)
    return jax.core.ShapedArray(tensor.shape, jnp.dtype(ELEMENT_TYPES.get(name) or name.replace("i", "int")))


def load(text: str, **options: Any) -> Function:
    """The module's `@main` as a jitted function. XLA sees inside it, so it fuses and shards as JAX's own code does.

    A failed check raises `CheckError`. Under another `jax.jit` that happens in a callback, and JAX wraps the error.
    The `options` are those of `jax.jit`.
    """
    with mlir.make_ir_context():
        main: Any = ir.SymbolTable(ir.Module.parse(text).operation)["main"]
        inputs, outputs = ([array_type(tensor) for tensor in side] for side in (main.type.inputs, main.type.results))
        checks = Checks(main)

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
    function: Function = jax.jit(lambda *arguments: primitive.bind(*arguments), **options)

    def checked(*arguments: Any) -> Sequence[jax.Array]:
        *results, status = function(*arguments)
        if isinstance(status, jax.core.Tracer):
            jax.lax.cond(status[0] != 0, lambda: jax.debug.callback(checks.enforce, status), lambda: None)
        else:
            checks.enforce(status)
        return results

    return checked if checks.entries else function
