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
