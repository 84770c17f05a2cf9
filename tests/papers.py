"""Both papers as printed, slowly. Nothing here imports the package."""

from math import exp, log

import numpy as np
from helpers import quadrature, values


class ComteJohannes:
    """`scores[i, j - 1]` is [X_i]_j. Sequences are functions of j or m, from 1."""

    def __init__(self, y, scores, omega, eta=3):
        self.n, self.size = scores.shape
        y, scores = y - y.mean(), scores - scores.mean(axis=0)
        self.g = lambda j: sum(y * scores[:, j - 1]) / self.n
        self.lam = lambda j: sum(scores[:, j - 1] ** 2) / self.n
        self.omega, self.unit = omega, sum(y**2) / self.n * eta / self.n

    def kept(self, j):
        return self.lam(j) >= 1 / self.n

    def beta(self, m):  # (1.4)
        return np.array([self.g(j) / self.lam(j) * self.kept(j) for j in range(1, m + 1)])

    def contrast(self, m):
        return -sum(self.omega(j) * b**2 for j, b in enumerate(self.beta(m), 1))

    def delta(self, m, lam, kept):  # (3.5)
        indices = range(1, m + 1)
        big_delta = max(self.omega(j) / lam(j) * kept(j) for j in indices)
        kappa = max(max(self.omega(j), 1) / lam(j) * kept(j) for j in indices)
        return m * big_delta * abs(log(max(kappa, m + 2)) / log(m + 2))

    def largest(self, condition, upto):
        return max((m for m in range(1, min(upto, self.size) + 1) if condition(m)), default=1)

    def criteria(self, constant, delta, bound):
        return [self.contrast(m) + constant * self.unit * delta(m) for m in range(1, bound + 1)]

    def section_3(self, lam):
        def delta(m):
            return self.delta(m, lam, lambda j: 1)

        n = self.n
        bound = self.largest(lambda m: delta(m) <= delta(1) * n * min(self.omega(m), 1), n)
        return self.criteria(192, delta, bound)

    def proposition_3_3(self, kind, a, s):
        n, power = self.n, 2 * a + 1 + max(2 * s, 0)
        if kind == "polynomial":
            return self.criteria(192, lambda m: m ** (2 * a + 2 * s + 1), int(n ** (1 / power)))
        bound = int(max(log(n / log(n) ** (power / (2 * a))), 1) ** (1 / (2 * a)))
        return self.criteria(192, lambda m: m**power * exp(m ** (2 * a)), bound)

    def section_4(self):
        n, omega = self.n, self.omega
        big_n = self.largest(lambda m: max(omega(j) for j in range(1, m + 1)) / n <= 1, n)
        bound = self.largest(lambda m: self.lam(m) / (m * max(omega(m), 1)) >= log(n) / n, big_n)
        return self.criteria(1920, lambda m: self.delta(m, self.lam, self.kept), bound)


def mas_pumo(y, curves, new, alpha, beta, length=1.0, order=1):
    """Their Definition, with operators as matrices in orthonormal coordinates of W and L.

    Returns the predictions for `new`, and φ̂ and ψ̂ at the points of `quadrature()`.
    """
    points, weights = quadrature()
    basis = curves.basis.to_basis()
    plain, derived = values(basis, points), length**order * values(basis, points, order)
    gram_l = (derived * weights) @ derived.T
    gram_w = (plain * weights) @ plain.T + gram_l
    to_w = np.linalg.cholesky(gram_w)
    sizes, axes = np.linalg.eigh(gram_l)
    present = sizes > 1e-11 * sizes[-1]
    to_l = axes[:, present] * np.sqrt(sizes[present])

    n, mean = len(y), curves.coefficients.mean(axis=0)
    x, dx = (curves.coefficients - mean) @ to_w, (curves.coefficients - mean) @ to_l
    gamma, gamma_1, gamma_2 = x.T @ x / n, x.T @ dx / n, dx.T @ dx / n
    delta, delta_1 = x.T @ (y - y.mean()) / n, dx.T @ (y - y.mean()) / n

    def regularised(operator, penalty):
        return np.linalg.inv(operator + penalty * np.eye(len(operator)))

    dagger, dagger_2 = regularised(gamma, alpha), regularised(gamma_2, alpha)
    s_phi, u_phi = gamma - gamma_1 @ dagger_2 @ gamma_1.T, delta - gamma_1 @ dagger_2 @ delta_1
    s_psi, u_psi = gamma_2 - gamma_1.T @ dagger @ gamma_1, delta_1 - gamma_1.T @ dagger @ delta
    phi, psi = regularised(s_phi, beta) @ u_phi, regularised(s_psi, beta) @ u_psi
    predictions = y.mean() + (new.coefficients - mean) @ (to_w @ phi + to_l @ psi)
    return predictions, np.linalg.solve(to_w.T, phi) @ plain, psi @ np.linalg.pinv(to_l) @ derived
