"""Lowers ordinary JAX programs, runs the text with `tracelift run`, and compares the results with JAX's own.

python tests/xla/programs.py TRACELIFT [NAME...]
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import jax.scipy as jsp
import numpy as np
from jax import grad, lax, random, vmap
from jax.experimental import sparse
from jax.sharding import Mesh, NamedSharding, PartitionSpec

jax.config.update("jax_enable_x64", True)

normal = np.random.default_rng(0).standard_normal
V, M, T, SQUARE, IMAGE = normal(7), normal((5, 4)), normal((3, 5, 4)), normal((4, 4)), normal((2, 4, 7, 6))
POSITIVE, COMPLEX = SQUARE @ SQUARE.T + np.eye(4), SQUARE + 1j * normal((4, 4))
IDS, SEED = np.array([3, 0, -1, 3, 9]), np.uint32(7)
ODD = np.array([0.0, -0.0, np.nan, 2.5, -np.inf, -1.5, 2.5, np.inf], np.float32)
WORDS = np.array([0, 1, -1, 2**63 - 1, -(2**63), 0x1234_5678_9ABC_DEF1, -0x0FED_CBA9_8765_4321])
MESH = Mesh(np.array(jax.devices()[:1]), "x")


def each(*functions):
    return lambda *xs: [function(*xs) for function in functions]


def pool(x, init, combine, padding="SAME"):
    return lax.reduce_window(x, init, combine, (1, 1, 3, 2), (1, 1, 2, 2), padding)


def tiled_pools(x):
    tile = partial(lax.reduce_window, x, -np.inf, lax.max, (1, 3, 2), (1, 3, 2))
    return jnp.concatenate([tile(padding).ravel() for padding in ("VALID", "SAME")])


def grouped_convolution(x):
    return lax.conv_general_dilated(x, x[:, :2, :2, :3], (2, 1), [(1, -1), (2, 3)], (1, 2), (2, 1), None, 2)


def recurrent(w, xs, **options):
    return lax.scan(lambda h, x: (jnp.tanh(w @ h + x), h.sum()), jnp.ones(4), xs, **options)[1]


def collatz(n):
    return lax.while_loop(
        lambda s: s[0] > 1, lambda s: (jnp.where(s[0] % 2, 3 * s[0] + 1, s[0] // 2), s[1] + 1), (n, 0)
    )


def read_rows(x):
    """Its gradient adds rows, a column, a slice and a repeated gather to the gradient so far, and some of those meet."""
    ids = jnp.asarray(IDS)

    def step(t, h):
        return jnp.sin(h * x[t] + x[t - 1] * x[ids[t]] + x[2] + x[ids[1:] // 2 + t].sum(0) + x[t, 1])

    return lax.fori_loop(0, 5, step, x[0]).sum()


def walk(start, table):
    """The first loop reads a table as long as its batch, and the second reads that by lane too."""
    ends = vmap(lambda i: lax.while_loop(lambda s: s < 20, lambda s: s + 1 + abs(table[s % 7 - 2]), i))(start)
    return ends, vmap(lambda i, own: lax.while_loop(lambda s: s < 20, lambda s: s + 2 + own + table[s % 5], i))(
        start, table
    )


def reflected(a):
    """The product of each kind with the `q` of `a`."""
    packed, taus = jnp.linalg.qr(a[:, :3], mode="raw")
    return [
        lax.linalg.ormqr(packed.mT, taus, a[:, :2] if left else a[:2], left=left, transpose=transpose)
        for left in (True, False)
        for transpose in (True, False)
    ]


def reductions(a):
    bands = [lax.linalg.tridiagonal(a, lower=lower) for lower in (True, False)]
    return [lax.linalg.hessenberg(a), bands, lax.linalg.qr(a[..., :3], pivoting=True, full_matrices=False)]


def general_spectra(a):
    """The signs and phases of vectors are left out, since rounding can decide them."""
    (values, *sides), (t, z) = lax.linalg.eig(a), lax.linalg.schur(a)
    return [values, [v * v[..., :1, :].conj() for v in sides], jnp.abs(t), z @ t @ z.conj().mT]


def compressed_rows(x):
    """The second row is empty, and the last entry is padding."""
    matrix = sparse.BCSR((x[:, 0], jnp.array([0, 3, 1, 4, 5]), jnp.array([0, 2, 2, 4])), shape=(3, 5))
    return [matrix @ x, matrix @ x[:, 1]]


def high_words(x):
    types = (np.int8, np.uint16, np.int32, np.uint32, np.int64, np.uint64)
    return [lax.mulhi(x.astype(t), x[::-1].astype(t)) for t in types] + [lax.mulhi(x, x)]


def samples(seed, *samplers):
    return [sampler(random.key(seed)) for sampler in samplers]


# These are also differentiated on our side, through the imported text.
DIFFERENTIATED = {
    "activations": (each(jax.nn.gelu, jax.nn.silu, jax.nn.softplus, jax.nn.elu, jax.nn.log_softmax, jnp.sinc), M),
    "elementary": (each(jnp.tan, jnp.arctan, jnp.cosh, jnp.arcsinh, jnp.exp2, jnp.expm1, jnp.square, lax.erfc), V),
    "logarithms": (
        each(jnp.log2, jnp.log10, jnp.cbrt, lax.lgamma, lax.digamma, partial(jsp.special.polygamma, 2)),
        V**2,
    ),
    "series": (each(jsp.special.i1e, jsp.special.i0e, lambda x: jsp.special.zeta(3.5, x * x)), 20 * V),
    "statistics": (each(jnp.var, jnp.prod, jnp.median, jnp.cov, jsp.special.logsumexp, jnp.linalg.norm), M),
    "cumulative": (each(jnp.cumsum, jnp.cumprod, partial(lax.cummax, reverse=True), lax.cumlogsumexp), V),
    "associative_scan": (lambda x: lax.associative_scan(jnp.matmul, x[:, :4]), T),
    "movement": (each(lambda x: jnp.roll(x, 2, 0), jnp.triu, jnp.diag, lambda x: jnp.pad(x, 2, "reflect")[::-2]), M),
    "gathers": (lambda x: [x[:, IDS[:4]], x[IDS % 3, :, IDS % 4], jnp.take_along_axis(x[0], IDS[:, None] % 4, 1)], T),
    "windows_at": (lambda x: vmap(lambda i: lax.dynamic_slice(x, (i, i), (2, 3)))(IDS), M),
    "batched_updates": (lambda x: vmap(lambda row, i: lax.dynamic_update_slice(row, row[:2] ** 2, (i,)))(x, IDS), M),
    "scatters": (lambda x: [x.at[IDS].add(x**2), x.at[1:3, 2].set(7), jax.ops.segment_sum(x, IDS, 4)], M),
    "einsum": (lambda x: [jnp.einsum("bij,bkj->kbi", x, x), jnp.einsum("bii", x[:, :4]), jnp.kron(x[0], x[1])], T),
    "attention": (lambda x: jax.nn.dot_product_attention(x, x, x, is_causal=True), IMAGE.astype(np.float32)),
    "convolution": (grouped_convolution, IMAGE),
    "convolution_gradient": (grad(lambda x: (grouped_convolution(x) ** 2).sum()), IMAGE),
    "pooling": (lambda x: [pool(x, -np.inf, lax.max), pool(x, 0.0, lax.add, "VALID")], IMAGE),
    "resize": (lambda x: jax.image.resize(x, (9, 3), "cubic"), M),
    "sorts": (each(jnp.sort, lambda x: jnp.sort(x, 0, descending=True), lambda x: lax.top_k(x, 2)[0]), M),
    "fourier": (lambda x: [jnp.fft.irfft2(jnp.fft.rfft2(x) ** 2), jnp.abs(jnp.fft.ifftn(x))], T),
    "solves": (lambda a: [jnp.linalg.solve(a, V[:4]), jnp.linalg.inv(a), jnp.linalg.slogdet(a)[1]], SQUARE),
    "cholesky": (lambda a: jsp.linalg.cho_solve(jsp.linalg.cho_factor(a @ a.T + jnp.eye(4)), SQUARE), SQUARE),
    "qr": (lambda a: jnp.linalg.qr(a), T),
    "spectra": (lambda a: [jnp.linalg.eigvalsh(a.T @ a), jnp.linalg.svd(a, compute_uv=False), jnp.linalg.pinv(a)], M),
    "compressed_rows": (compressed_rows, M),
    "eigenvalues": (lambda a: jnp.abs(jnp.linalg.eigvals(a)), SQUARE),
    "scan": (lambda x: [recurrent(x[:4], x), recurrent(x[:4], x, reverse=True), recurrent(x[:4], x, unroll=2)], M),
    "fori_loop": (lambda x: lax.fori_loop(1, 6, lambda i, x: x.at[i].multiply(x[i - 1]), x), V),
    "branches": (
        lambda x: [lax.cond(x[0] > 0, jnp.sin, jnp.cos, x), lax.switch(x.argmax(), [jnp.exp, jnp.tanh], x)],
        V,
    ),
    "checkpoint": (grad(lambda x: jax.checkpoint(lambda x: jnp.sin(jnp.sin(x)))(x).sum()), V),
    "sharding": (lambda x: lax.with_sharding_constraint(x * x, NamedSharding(MESH, PartitionSpec("x"))), V),
}

OTHERS = {
    "odd_floats": (
        each(jnp.sign, jnp.round, lax.round, jnp.signbit, jnp.isinf, jnp.frexp, lambda x: jnp.nextafter(x + 1, 2)),
        ODD,
    ),
    "odd_sorts": (
        each(jnp.sort, jnp.argsort, jnp.argmax, jnp.argmin, jnp.nanargmax, lambda x: jnp.lexsort((-x, x > 0))),
        ODD,
    ),
    "integers": (
        each(
            lambda n: divmod(n, -2),
            lambda n: n ** jnp.abs(n),
            lambda n: n >> 1,
            jnp.bitwise_count,
            lambda n: jnp.gcd(n, 6),
        ),
        IDS,
    ),
    "sets": (
        each(partial(jnp.unique, size=4), partial(jnp.bincount, length=5), partial(jnp.nonzero, size=5), jnp.histogram),
        IDS,
    ),
    "searching": (
        lambda x: [jnp.searchsorted(jnp.sort(x), M), jnp.interp(M, jnp.sort(x), x), lax.approx_max_k(x, 2)],
        V,
    ),
    "filling": (lambda x: [x.at[IDS].get(mode="fill"), x.at[IDS].max(0.0), x.at[IDS].apply(jnp.exp)], V),
    "halves": (lambda x: [(x.astype(t) * 3).astype(np.float32) for t in (jnp.bfloat16, jnp.float16)], IDS),
    "precision": (lambda x: [lax.reduce_precision(x, 5, 3), lax.bitcast_convert_type(x, np.uint16)], V),
    "complex": (
        each(jnp.sqrt, jnp.angle, jnp.sort, jnp.max, jnp.linalg.det, jnp.linalg.qr, lambda z: z @ z.conj().T),
        COMPLEX,
    ),
    "any_reduction": (lambda n: lax.reduce(n, 0, lambda a, b: a ^ b, (0,)), IDS),
    "incomplete": (
        lambda x: [jsp.special.gammainc(x, x[::-1]), jsp.special.betainc(x, 2.0, 0.3), jsp.special.ndtri(x / 9)],
        V**2,
    ),
    "pooling_gradient": (grad(lambda x: (pool(x, -np.inf, lax.max) ** 2).sum()), IMAGE),
    "tiled_pooling_gradient": (grad(lambda x: (tiled_pools(x) ** 2).sum()), IMAGE[0].round()),
    "short_sorts": (each(jnp.argsort, partial(jnp.argsort, axis=0, descending=True)), M.round().astype(np.int8)),
    "scan_gradient": (grad(lambda w: recurrent(w, M).sum()), SQUARE),
    "row_gradients": (grad(read_rows), np.sin(np.arange(120.0)).reshape(40, 3)),
    "table_loops": (lambda n: walk(n, abs(n) % 4), IDS),
    "while_loops": (lambda n: [collatz(n[4]), vmap(collatz)(n)], IDS),
    "matrix_functions": (
        each(
            jsp.linalg.expm,
            jsp.linalg.lu,
            lambda a: jnp.linalg.lstsq(a, V[:4])[0],
            lambda a: jsp.sparse.linalg.cg(a, V[:4])[0],
        ),
        POSITIVE,
    ),
    "tridiagonal": (lambda a: lax.linalg.tridiagonal_solve(a[0].at[0].set(0), a[1], a[2].at[3].set(0), a), SQUARE),
    "reflected": (reflected, SQUARE),
    "reflected_complex": (reflected, COMPLEX),
    "reductions": (reductions, T[:2, :4]),
    "reductions_complex": (reductions, COMPLEX),
    "general_spectra": (general_spectra, T[:2, :4]),
    "general_spectra_complex": (general_spectra, COMPLEX),
    "high_words": (high_words, WORDS),
    "random": (
        lambda seed: samples(
            seed,
            partial(random.normal, shape=(5,)),
            partial(random.permutation, x=9),
            partial(random.randint, shape=(3,), minval=0, maxval=9),
            partial(random.categorical, logits=M),
        ),
        SEED,
    ),
    "rejection_sampling": (
        lambda seed: samples(seed, partial(random.gamma, a=V**2), partial(random.poisson, lam=20 * V**2)),
        SEED,
    ),
}


def run(tracelift, text, x, *flags):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "f.mlir").write_text(text)
        np.save(folder / "x.npy", x)
        command = [tracelift, "run", folder / "f.mlir", folder / "x.npy", "--out", folder / "out", *flags]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return [np.load(folder / f"out/{n}.npy") for n in range(len(list((folder / "out").iterdir())))]


def compare(results, wanted):
    for got, want in zip(results, jax.tree.leaves(wanted), strict=True):
        tolerance = 1e-4 if want.dtype in (np.float32, np.complex64) else 1e-8
        np.testing.assert_allclose(got, np.asarray(want), tolerance, tolerance, strict=True)


def check(tracelift, function, x, differentiate):
    lowered = jax.jit(function).lower(x)
    generic = lowered.compiler_ir().operation.get_asm(print_generic_op_form=True, enable_debug_info=True)
    wanted = lowered.compile()(x)
    for text in (lowered.as_text(), lowered.as_text(debug_info=True), generic):
        compare(run(tracelift, text, x), wanted)
    if differentiate:
        objective = jax.jit(lambda x: sum(jnp.sin(y).sum() for y in jax.tree.leaves(function(x))))
        batch = np.stack([x, x * 0.75])
        results = run(tracelift, objective.lower(x).as_text(), batch, "--grad", "--vmap")
        compare(results, jax.jit(vmap(grad(objective)))(batch))


def check_all(programs, tracelift, *names):
    failed = []
    for name in names or programs:
        try:
            check(tracelift, *programs[name], differentiate=name in DIFFERENTIATED)
        except AssertionError as error:
            print(f"{name}: {error}", flush=True)
            failed.append(name)
    print(f"programs of JAX: {len(names or programs)} run, {len(failed)} wrong")
    sys.exit(bool(failed))


if __name__ == "__main__":
    check_all(DIFFERENTIATED | OTHERS, *sys.argv[1:])
