"""Array notation gives NumPy's value, fails its run, or is refused."""

from types import SimpleNamespace

import numpy as np
import pytest

from streams import CompileError, RunError, Stage, Table, closed_loop, reads, run, writes

PICKS = [3, 1, 3, 0]


def scaled(x, c):
    return c * x + 1


def learning(self):
    self.a = 0.5 * self.a + self.b
    self.b += 0.1 * (self.a @ self.b) / len(self.a) * np.cos(self.a)
    self.m -= np.outer(np.array([1, 2.0, 3, 4, 5]), np.exp(-np.abs(self.b)))
    self.m[1] += 0.5 * self.m[2]
    self.a += self.m[self.picks].sum(axis=0) + (self.m @ self.a) @ self.m / 100
    self.m[0, 0] = self.a.argmax() + self.m.T[2].mean() + self.m[self.picks, 1].sum()
    self.m[0, 1] = np.where(self.b > 0, np.clip(self.a, 0, 1), -1).max() + (self.a > 9).any()


def aliasing(self):
    before = self.a * 2
    self.a[1:] = self.a[: len(self.a) - 1]
    self.a += self.a[::-1]
    self.b[self.picks] += 1.5
    self.m[self.picks] += self.m[3]
    self.m[4] = before
    self.m[:, :5] -= self.m[:, :5].T
    self.b[self.b < 0] = 0
    v, older = self.b.copy(), np.zeros(self.m.shape[1] + 1)[1:].copy()
    for _ in range(3):
        newer = scaled(v[::-1], 0.5)
        self.a += older
        older, v = v, newer
    self.b[:] = scaled(v, 2.0) - scaled(older, 3.0)


def stage_of(step, n):
    random = np.random.default_rng(n)
    cells = {"a": random.normal(size=n), "b": random.normal(size=n)}
    cells |= {"m": random.normal(size=(5, n)), "picks": np.array(PICKS)}
    body = {name: writes(*value.shape, initial=value) for name, value in cells.items()}
    kinds = {"a": Table, "b": Table, "m": Table, "picks": Table[int], "given": Table}
    body |= {"given": reads(n, default=1.0), "step": step, "__annotations__": kinds}
    return type("Arrays", (Stage,), body)(), SimpleNamespace(**cells)


@pytest.mark.parametrize("n", [6, 20_011])
@pytest.mark.parametrize("step", [learning, aliasing])
def test_a_step_gives_numpys_value_and_the_same_bits_in_any_batch(step, n):
    stage, plain = stage_of(step, n)
    batch, alone, debugged = (
        run(closed_loop(stage, steps=2, **settings))
        for settings in ({"runs": 5}, {}, {"debug": True})
    )
    plain = SimpleNamespace(**{name: cells.copy() for name, cells in vars(plain).items()})
    step(plain), step(plain)
    for name in "abm":
        expected = getattr(plain, name)
        rounding = 1e-9 * np.abs(expected).max()
        assert np.array_equal(batch[name][4], alone[name][0])
        np.testing.assert_allclose(alone[name][0], expected, atol=rounding)
        np.testing.assert_allclose(debugged[name][0], expected, atol=rounding)


def changes_an_input(self):
    self.given += 1


def keeps_a_view(self):
    old = self.a
    self.a = self.b
    self.b += old


def mixes_shapes(self):
    self.a += self.m[:, 0]


@pytest.mark.parametrize(
    ("step", "cause"),
    [(changes_an_input, "assigned"), (keeps_a_view, "old cells"), (mixes_shapes, "broadcast")],
)
def test_a_refusal_gives_the_line(step, cause):
    with pytest.raises(CompileError, match=rf"(?s)line \d+\n    self\..*{cause}"):
        run(closed_loop(stage_of(step, 6)[0], steps=1))


def picks_outside(self):
    self.a[self.picks - 1] += 1


def hides_a_nan(self):
    self.a += np.sqrt(self.b - 100)


@pytest.mark.parametrize("debug", [False, True])
@pytest.mark.parametrize(("step", "cause"), [(picks_outside, "outside"), (hides_a_nan, "NaN")])
def test_a_bad_index_or_a_nan_fails_the_run(step, cause, debug):
    with pytest.raises(RunError, match=cause):
        run(closed_loop(stage_of(step, 40)[0], steps=1, debug=debug))
