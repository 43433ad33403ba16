"""Standard errors, against curvatures worked by hand."""

import numpy as np
import pytest

from scenarios.fitting.uncertainty import standard_errors


@pytest.mark.parametrize("bound", [0.0, 1.0])
def test_errors_are_those_with_a_parameter_exactly_at_its_bound(bound):
    def height(_, points):
        assert ((points >= 0) & (points <= 1)).all()
        away, offset = abs(points[:, 0] - bound), points[:, 1] - 0.5
        return -away - 5 * away**2 - 50 * offset**2 * (1 - 1e5 * away)

    held, free, idle = standard_errors(height, np.array([[bound, 0.5, bound]]))[0]
    assert np.isnan(held)
    assert free == pytest.approx(0.1)
    assert np.isinf(idle)


@pytest.mark.parametrize("normal", [(1, 0), (0, 1), (1, 1), (1, -1), (0.3, 1)])
@pytest.mark.parametrize("distance", [0, 3e-5])
def test_a_slight_kink_at_the_maximum_does_not_shrink_the_errors(normal, distance):
    information = np.array([[400, 150], [150, 100]])

    def height(problems, points):  # only the second problem has the kink
        offsets = points - [0.3, 0.6]
        smooth = -np.einsum("pi,ij,pj->p", offsets, information, offsets) / 2
        return smooth - problems * 0.5 * abs(offsets @ normal - distance)

    expected = np.sqrt(np.diag(np.linalg.inv(information)))
    for found in standard_errors(height, np.array([[0.3, 0.6]] * 2)):
        assert found == pytest.approx(expected, rel=1e-4)
