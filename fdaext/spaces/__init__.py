"""Fourier and spline spaces on [0, 1], and the linear maps into and out of them.

The *coordinates* of a curve X in a space with functions φ_k are the integrals ∫ X φ_k.
A slope Σ b_k φ_k therefore predicts ``coordinates @ b``, in every model.
"""
