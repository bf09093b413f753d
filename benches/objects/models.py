"""The systems of `main.rs`, in CasADi."""

from itertools import pairwise

import casadi as ca

TICK = 0.05
MASSES = 5


def quadrotor(x, u):
    _, _, _, roll, pitch, yaw, vx, vy, vz, p, q, r = ca.vertsplit(x)
    front, left, back, right = ca.vertsplit(u)
    (sr, cr), (sp, cp), (sy, cy) = ((ca.sin(angle), ca.cos(angle)) for angle in (roll, pitch, yaw))
    lift, turn = (front + left + back + right) / 0.8, q * sr + r * cr
    ix, iy, iz = 0.0065, 0.007, 0.012
    return ca.vertcat(
        vx,
        vy,
        vz,
        p + turn * sp / cp,
        q * cr - r * sr,
        turn / cp,
        lift * (cr * sp * cy + sr * sy),
        lift * (cr * sp * sy - sr * cy),
        lift * cr * cp - 9.81,
        (0.17 / ix) * (left - right) + ((iy - iz) / ix) * q * r,
        (0.17 / iy) * (back - front) + ((iz - ix) / iy) * p * r,
        (0.016 / iz) * (front - left + back - right) + ((ix - iy) / iz) * p * q,
    )


def cart_pole(x, u):
    _, angle, speed, spin = ca.vertsplit(x)
    sin, cos = ca.sin(angle), ca.cos(angle)
    push = (u + 0.05 * spin * spin * sin) / 1.1
    turn = (9.81 * sin - cos * push) / (0.5 * (4 / 3 - 0.1 / 1.1 * cos * cos))
    return ca.vertcat(speed, spin, push - 0.05 / 1.1 * turn * cos, turn)


def chain(x, u):
    ends = [ca.SX.zeros(3), *ca.vertsplit(x[: 3 * MASSES], 3), u]
    links = [after - before for before, after in pairwise(ends)]
    pulls = [30 * (1 - 0.033 / ca.norm_2(link)) * link for link in links]
    forces = [after - before + ca.DM([0, 0, -9.81]) for before, after in pairwise(pulls)]
    return ca.vertcat(x[3 * MASSES :], *forces)


# Each with the sizes of its state and its controls.
MODELS = {"quadrotor": (quadrotor, 12, 4), "cart_pole": (cart_pole, 4, 1), "chain": (chain, 6 * MASSES, 3)}


def jacobians(name):
    """The Jacobians of one Runge-Kutta step. CasADi gives only the entries that can be nonzero, and shares what it can."""
    rates, states, controls = MODELS[name]
    x, u = ca.SX.sym("x", states), ca.SX.sym("u", controls)
    k1 = rates(x, u)
    k2 = rates(x + TICK / 2 * k1, u)
    k3 = rates(x + TICK / 2 * k2, u)
    k4 = rates(x + TICK * k3, u)
    step = x + TICK / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    both = ca.jacobian(step, ca.vertcat(x, u))
    return ca.Function("peer", [x, u], [both[:, :states], both[:, states:]], {"cse": True})
