"""The workloads' definitions. Each returns (function, arguments); the whole function is jitted."""

from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
from jax import grad, lax, value_and_grad, vmap

from inputs import labels, noise

jax.config.update("jax_enable_x64", True)
f64 = np.float64
WORKLOADS = {}


def workload(group):
    def register(make):
        WORKLOADS[make.__name__] = (group, make)
        return make

    return register


def layer_norm(x, gain, bias):
    centred = x - x.mean(-1, keepdims=True)
    return centred * lax.rsqrt((centred * centred).mean(-1, keepdims=True) + 1e-5) * gain + bias


def cross_entropy(logits, y):
    return -jnp.take_along_axis(jax.nn.log_softmax(logits), y[:, None], 1).mean()


def mlp_params(sizes):
    pairs = enumerate(pairwise(sizes))
    return [(noise((m, n), 10 + i, m**-0.5), noise((n,), 20 + i, 0.1)) for i, (m, n) in pairs]


def mlp(params, x, activation):
    for w, b in params[:-1]:
        x = activation(x @ w + b)
    return x @ params[-1][0] + params[-1][1]


@workload("fusion")
def gelu():
    return (lambda x, b: jax.nn.gelu(x + b, approximate=True)), (noise((1024, 1024), 1, 3), noise((1024,), 2))


@workload("fusion")
def softmax():
    return (lambda x: jax.nn.softmax(x, -1)), (noise((2048, 1024), 1, 5),)


@workload("fusion")
def layer_norm_grad():
    def f(x, gain, bias, cotangent):
        y, pull = jax.vjp(layer_norm, x, gain, bias)
        return y, pull(cotangent)

    return f, (noise((2048, 768), 1), noise((768,), 2), noise((768,), 3), noise((2048, 768), 4))


@workload("fusion")
def column_stats():
    return (lambda x: (x.mean(0), x.var(0), x.max(0))), (noise((4096, 512), 1),)


@workload("fusion")
def movement():
    def f(x):
        return jnp.pad(x.reshape(1024, 1024).T[::-1, 1:-1], ((0, 0), (1, 1))) * 2 + x.reshape(1024, 1024)

    return f, (noise((16, 64, 1024), 1),)


@workload("fusion")
def nbody_forces():
    def potential(p):
        d = p[:, None, :] - p[None, :, :]
        return -lax.rsqrt((d * d).sum(-1) + 0.01).sum()

    return grad(potential), (noise((1024, 3), 1),)


@workload("fusion")
def option_greeks():
    def cdf(z):
        return 0.5 * (1 + lax.erf(z * 0.7071067811865476))

    def price(spot, vol, t):
        d1 = (jnp.log(spot / 100) + (0.03 + 0.5 * vol * vol) * t) / (vol * jnp.sqrt(t))
        return spot * cdf(d1) - 100 * jnp.exp(-0.03 * t) * cdf(d1 - vol * jnp.sqrt(t))

    n = (262144,)
    return vmap(value_and_grad(price, (0, 1, 2))), (100 + noise(n, 1, 30), 0.3 + noise(n, 2, 0.2), 1 + noise(n, 3, 0.9))


@workload("loops")
def heat_stencil():
    def step(u, _):
        p = jnp.pad(u, 1)
        return u + 0.2 * (p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * u), None

    return (lambda u: lax.scan(step, u, length=200)[0]), (noise((256, 256), 1),)


@workload("loops")
def ode_grad():
    def loss(k, y0):
        def rate(y):
            return jnp.stack([k[0] * y[0] - k[1] * y[0] * y[1], k[2] * y[0] * y[1] - k[3] * y[1]])

        def rk4(y, _, h=0.002):
            a = rate(y)
            b = rate(y + h / 2 * a)
            c = rate(y + h / 2 * b)
            y = y + h / 6 * (a + 2 * b + 2 * c + rate(y + h * c))
            return y, y

        return ((lax.scan(rk4, y0, length=5000)[1] - 1) ** 2).mean()

    return value_and_grad(loss), (np.array([1.5, 1.0, 1.0, 3.0]), np.array([1.0, 1.0]))


@workload("loops")
def leapfrog():
    def f(q, p, x, y):
        def energy(q):
            z = x @ q
            return (jnp.logaddexp(0, z) - y * z).sum() + 0.5 * (q * q).sum()

        def step(state, _):
            q, p = state
            p = p - 0.01 * grad(energy)(q)
            return (q + 0.01 * p, p), None

        return lax.scan(step, (q, p), length=200)[0]

    y = (noise((1000,), 4) > 0).astype(f64)
    return f, (noise((25,), 1, 0.1, f64), noise((25,), 2, 1, f64), noise((1000, 25), 3, 1, f64), y)


@workload("loops")
def kalman_grad():
    def loss(a, h, ys):
        def step(state, y):
            m, p = state
            m, p = a @ m, a @ p @ a.T + 0.1 * jnp.eye(4)
            s, r = h @ p @ h.T + 0.5 * jnp.eye(2), y - h @ m
            gain = jnp.linalg.solve(s, h @ p).T
            cost = r @ jnp.linalg.solve(s, r) + jnp.linalg.slogdet(s)[1]
            return (m + gain @ r, p - gain @ h @ p), cost

        return lax.scan(step, (jnp.zeros(4), jnp.eye(4)), ys)[1].mean()

    return value_and_grad(loss), (noise((4, 4), 1, 0.5, f64), noise((2, 4), 2, 1, f64), noise((1000, 2), 3, 1, f64))


@workload("loops")
def mandelbrot():
    def escape(cr, ci):
        def step(s):
            return s[0] * s[0] - s[1] * s[1] + cr, 2 * s[0] * s[1] + ci, s[2] + 1

        return lax.while_loop(lambda s: (s[0] * s[0] + s[1] * s[1] < 4) & (s[2] < 100), step, (cr, ci, jnp.int32(0)))[2]

    return vmap(escape), (noise((65536,), 1, 1.5) - 0.5, noise((65536,), 2, 1.2))


@workload("loops")
def gru_grad():
    def loss(params, xs):
        w, u, b = params

        def step(h, x):
            (xr, xz, xn), (hr, hz, hn) = jnp.split(x @ w + b, 3, 1), jnp.split(h @ u, 3, 1)
            r, z = jax.nn.sigmoid(xr + hr), jax.nn.sigmoid(xz + hz)
            h = (1 - z) * jnp.tanh(xn + r * hn) + z * h
            return h, h

        return (lax.scan(step, jnp.zeros((16, 64), np.float32), xs)[1] ** 2).mean()

    params = (noise((32, 192), 1, 0.2), noise((64, 192), 2, 0.2), noise((192,), 3, 0.1))
    return value_and_grad(loss), (params, noise((200, 16, 32), 4))


@workload("small")
def tiny_call():
    return (lambda x, y: (x * y + 1).sum()), (noise((8,), 1), noise((8,), 2))


@workload("small")
def rosenbrock_hessian():
    def f(x):
        return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()

    return jax.hessian(f), (noise((100,), 1, 1, f64),)


@workload("small")
def pinn_grad():
    def loss(params, points):
        def residual(p):
            return jnp.trace(jax.hessian(lambda q: mlp(params, q, jnp.tanh)[0])(p)) - jnp.sin(p).prod()

        return (vmap(residual)(points) ** 2).mean()

    return value_and_grad(loss), (mlp_params([2, 32, 32, 1]), noise((256, 2), 1))


@workload("dense")
def matmul():
    return jnp.matmul, (noise((1024, 1024), 1), noise((1024, 1024), 2))


@workload("dense")
def mlp_step():
    def step(params, x, y):
        loss, grads = value_and_grad(lambda p: cross_entropy(mlp(p, x, jax.nn.relu), y))(params)
        return loss, jax.tree.map(lambda p, g: p - 0.1 * g, params, grads)

    return step, (mlp_params([784, 512, 512, 10]), noise((128, 784), 1), labels(128, 10))


@workload("dense")
def clipped_example_grads():
    def f(params, xs, ys):
        def clipped(x, y):
            g = grad(lambda p: cross_entropy(mlp(p, x[None], jnp.tanh), y[None]))(params)
            norm = jnp.sqrt(sum((leaf * leaf).sum() for leaf in jax.tree.leaves(g)))
            return jax.tree.map(lambda leaf: leaf / jnp.maximum(norm, 1), g)

        return jax.tree.map(lambda g: g.mean(0), vmap(clipped)(xs, ys))

    return f, (mlp_params([256, 128, 10]), noise((128, 256), 1), labels(128, 10))


@workload("dense")
def cnn_grad():
    def block(x, w):
        x = jax.nn.relu(lax.conv(x, w, (1, 1), "SAME"))
        return lax.reduce_window(x, -jnp.inf, lax.max, (1, 1, 2, 2), (1, 1, 2, 2), "VALID")

    def loss(params, x, y):
        return cross_entropy(block(block(x, params[0]), params[1]).reshape(32, -1) @ params[2], y)

    params = (noise((32, 3, 3, 3), 1, 0.2), noise((64, 32, 3, 3), 2, 0.06), noise((4096, 10), 3, 0.02))
    return value_and_grad(loss), (params, noise((32, 3, 32, 32), 4), labels(32, 10))


@workload("dense")
def transformer_grad():
    def loss(params, x):
        qkv, out, up, down, gain, bias = params
        heads = (layer_norm(x, gain, bias) @ qkv).reshape(4, 256, 3, 4, 64)
        q, k, v = heads.transpose(2, 0, 3, 1, 4)
        scores = jnp.where(jnp.tri(256, dtype=bool), q @ k.swapaxes(-1, -2) / 8, -jnp.inf)
        x = x + (jax.nn.softmax(scores, -1) @ v).transpose(0, 2, 1, 3).reshape(4, 256, 256) @ out
        x = x + jax.nn.gelu(layer_norm(x, gain, bias) @ up, approximate=True) @ down
        return (x * x).mean()

    shapes = [(256, 768), (256, 256), (256, 1024), (1024, 256)]
    weights = [noise(s, 10 + i, s[0] ** -0.5) for i, s in enumerate(shapes)]
    return value_and_grad(loss), ((*weights, 1 + noise((256,), 2, 0.1), noise((256,), 3, 0.1)), noise((4, 256, 256), 1))


def prepare(name):
    """A call that runs the workload to completion and returns its flattened outputs."""
    f, args = WORKLOADS[name][1]()
    f, args = jax.jit(f), jax.block_until_ready(jax.device_put(args))
    return (lambda: jax.block_until_ready(f(*args))), jax.tree.leaves
