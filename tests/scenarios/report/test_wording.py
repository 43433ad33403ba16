import pytest

from scenarios.report.terminal import text
from scenarios.report.wording import ticks, with_error


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([-0.3, -1e-17, 0.1 + 0.2], "-0.3 0 0.3"),
        ([0.9995, 1, 1.0005], "0.9995 1 1.0005"),
        ([0, 1_250_000, 2_500_000], "0 1.25M 2.5M"),
        ([20_000, 20_001], "20,000 20,001"),
        ([1e-20, 1e-10, 1], "1e-20 1e-10 1"),
        ([1e-15, 2e-15, 3e-15], "1e-15 2e-15 3e-15"),
        ([1 / 3], "0.333"),
        ([], ""),
    ],
)
def test_a_tick_shows_its_whole_value_and_differs_from_its_neighbours(values, labels):
    assert ticks(values) == labels.split()


def test_a_mean_keeps_the_digits_of_a_tiny_error():
    assert with_error(0.99999171, 8.3e-6) == "0.9999917 ± 8.3e-06"


def test_a_table_is_aligned_as_it_is_printed():
    rows = [["a\x1b", "1 ± 2"], ["long", "3"]]
    assert text(["Title", rows]).splitlines() == ["Title", "a     1 +/- 2", "long        3"]
