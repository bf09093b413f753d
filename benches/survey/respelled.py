"""The kinds of programs.py, written in other ways and with odd sizes. Run them with survey.py."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import grad, jacfwd, lax, vmap
from jax.nn import logsumexp

rng = np.random.default_rng(3)


def normal(dtype):
    return lambda *shape: rng.normal(size=shape).astype(dtype)


f64, f32, f16, bf16 = map(normal, (np.float64, np.float32, np.float16, jnp.bfloat16))


def ints(below, *shape, dtype=np.int32):
    return rng.integers(0, below, shape).astype(dtype)


def chain_likelihood(transitions, emissions):
    def step(later, e):
        return logsumexp(transitions + (e + later)[None], 1), None

    return lax.scan(step, jnp.zeros(len(transitions), emissions.dtype), emissions, reverse=True)[0].sum()


def periodic_heat(u):
    def step(_, u):
        return 0.4 * u + 0.1 * sum(jnp.roll(u, shift, axis) for shift in (-1, 1) for axis in range(3))

    return lax.fori_loop(0, 9, step, u)


def strided_conv(x, w, bias):
    y = lax.conv_general_dilated(x, w, (2, 2), "VALID", dimension_numbers=("NHWC", "HWIO", "NHWC"))
    return jax.nn.silu(y + bias)


def smoothed_loss(logits, labels):
    targets = 0.9 * jax.nn.one_hot(labels, logits.shape[1], dtype=logits.dtype) + 0.1 / logits.shape[1]
    return (logsumexp(logits, 1) - (targets * logits).sum(1)).sum()


def attention(q, k, v):
    scores = jnp.einsum("qhd,khd->hqk", q, k) * 0.15
    ahead = jnp.arange(len(k)) > jnp.arange(len(q))[:, None]
    return jnp.sin(jnp.einsum("hqk,khd->qhd", jax.nn.softmax(scores - 1e9 * ahead.astype(q.dtype)), v)).sum()


def facility_cost(sites, points):
    return vmap(lambda point: jnp.linalg.norm(sites - point, axis=1).min())(points).mean()


def reproject(pose, point):
    q = pose[:4] / jnp.linalg.norm(pose[:4])
    twice = 2 * jnp.cross(q[1:], point)
    p = point + q[0] * twice + jnp.cross(q[1:], twice) + pose[4:]
    return p[:2] * jnp.exp(-0.1 * p[2] ** 2)


def pendulums(angles):
    def step(state, _):
        speed = state[1] - 0.01 * jnp.sin(state[0])
        return (state[0] + 0.01 * speed, speed), jnp.stack([state[0], speed], -1)

    return lax.scan(step, (angles, jnp.zeros_like(angles)), length=3001)[1]


def edge_loss(h, weights, source, target):
    return jnp.tanh(jnp.zeros_like(h).at[target].add(weights[:, None] * (h[source] - h[target]))).sum()


def screened_poisson(b):
    def operator(u):
        return 4.2 * u - sum(jnp.roll(u, shift, axis) for shift in (-1, 1) for axis in (0, 1))

    def step(state):
        x, r, p, norm = state
        q = operator(p)
        alpha = norm / jnp.vdot(p, q)
        x, r = x + alpha * p, r - alpha * q
        return x, r, r + jnp.vdot(r, r) / norm * p, jnp.vdot(r, r)

    return lax.while_loop(lambda state: state[3] > 1e-18, step, (jnp.zeros_like(b), b, b, jnp.vdot(b, b)))[0]


def lookback_option(volatility):
    noise = jax.random.normal(jax.random.key(1), (9973, 61), "float32")
    paths = jnp.exp(jnp.cumsum(0.06 * volatility * noise, 1))
    return (paths.max(1) - paths[:, -1]).mean()


def nearest(queries, points):
    distances = (points**2).sum(1) - 2 * queries @ points.T
    return jnp.argsort(distances, 1)[:, :7]


def aligning_turns(a):
    u, _, vt = jnp.linalg.svd(a)
    return jnp.linalg.det(u @ vt)[:, None, None] * (u @ vt)


def stretches(a):
    values, vectors = jnp.linalg.eigh(a @ a.mT + jnp.eye(a.shape[-1]))
    return vectors * jnp.log(values)[:, None] @ vectors.mT


PROGRAMS = {
    # Element types
    "f16_gate": (lambda x, y, b: jax.nn.sigmoid(x + b) * y - x, f16(1013, 997), f16(1013, 997), f16(997)),
    "bf16_layer": (lambda x, w: jnp.einsum("btk,nk->btn", x, w), bf16(3, 131, 603), bf16(459, 603)),
    "int8_layer": (
        lambda x, w: lax.dot_general(x, w, (((1,), (1,)), ((), ())), preferred_element_type=jnp.int32) >> 7,
        ints(256, 389, 611).astype(np.int8),
        ints(256, 503, 611).astype(np.int8),
    ),
    "complex_gram": (lambda a: a.conj().T @ a, f64(331, 213) + 1j * f64(331, 213)),
    "byte_blend": (
        lambda x, y: ((x[..., :3].astype("uint16") * x[..., 3:] + y.astype("uint16") * (255 - x[..., 3:])) >> 8).astype(
            "uint8"
        ),
        ints(256, 721, 1283, 4, dtype=np.uint8),
        ints(256, 721, 1283, 3, dtype=np.uint8),
    ),
    # Selection, gathers and scatters
    "top_k_of_many_rows": (lambda x: lax.top_k(abs(x), 3), f32(20_011, 37)),
    "nearest_by_sort": (nearest, f64(131, 11), f64(7919, 11)),
    "unsorted_sparse_product": (
        lambda v, rows, columns, x: jnp.zeros(77_777, v.dtype).at[rows].add(v * x[columns]),
        f32(700_001),
        ints(77_777, 700_001),
        ints(91_003, 700_001),
        f32(91_003),
    ),
    "graph_edges_grad": (grad(edge_loss, (0, 1)), f32(7001, 37), f32(60_013), ints(7001, 60_013), ints(7001, 60_013)),
    "histogram_2d": (lambda x, y: jnp.histogram2d(x, y, 31, ((-3, 3), (-3, 3)))[0], f64(300_007), f64(300_007)),
    # Short axes and small matrices
    "facility_grad": (grad(facility_cost), f64(73, 5), f64(12_007, 5)),
    "log_softmax_of_five": (jax.nn.log_softmax, f64(100_003, 5)),
    "pose_jacobians": (vmap(jacfwd(reproject, (0, 1))), f32(25_013, 7), f32(25_013, 3)),
    "eigh_4x4": (stretches, f64(5003, 4, 4)),
    "svd_2x2": (aligning_turns, f64(20_011, 2, 2)),
    "qr_tall_with_q": (lambda a: abs(jnp.linalg.qr(a)[0]), f32(15_013, 37)),
    "real_fft_of_columns": (lambda x: jnp.fft.rfft(x, axis=0), f32(1125, 777)),
    # Loops
    "chain_grad": (grad(chain_likelihood, (0, 1)), f32(19, 19), f32(1501, 19)),
    "periodic_heat_3d": (periodic_heat, f64(67, 91, 101)),
    "stacked_pendulums": (pendulums, f64(333)),
    "screened_poisson": (screened_poisson, f64(173, 211)),
    "lookback_option_grad": (grad(lookback_option), np.float32(0.2)),
    # Layers
    "strided_conv_nhwc": (strided_conv, f32(5, 61, 67, 35), f32(5, 5, 35, 51), f32(51)),
    "smoothed_loss_grad": (grad(smoothed_loss), f32(311, 20_011), ints(20_011, 311)),
    "attention_heads_last_grad": (grad(attention, (0, 1, 2)), f32(389, 6, 44), f32(389, 6, 44), f32(389, 6, 44)),
}
