import numpy as np
import pytest
from helpers import close, quadrature

from fdaext.spaces.fourier import FourierSpace
from fdaext.spaces.operators import derivative_spectrum, gram
from fdaext.spaces.splines import SplineSpace

SPACES = [FourierSpace(7), SplineSpace((0, 0.2, 0.5, 0.5, 0.9, 1))]
POINTS, WEIGHTS = quadrature()


@pytest.mark.parametrize("space", SPACES)
def test_a_gram_matrix_leaves_out_holes(space):
    values = space.values(POINTS) * ((POINTS < 0.3) | (POINTS > 0.6))[:, None]
    close(gram(space, ((0.3, 0.6),)), values.T * WEIGHTS @ values)


@pytest.mark.parametrize("space", SPACES)
def test_a_spectrum_is_orthonormal_and_diagonalises_the_roughness(space):
    spectrum = derivative_spectrum(space, 2)
    plain, bent = (space.values(POINTS, k) @ spectrum.directions for k in (0, 2))
    close(plain.T * WEIGHTS @ plain, np.eye(space.size))
    close(bent.T * WEIGHTS @ bent, np.diag(spectrum.roughness))
