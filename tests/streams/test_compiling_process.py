"""The compiler in a process of its own: Ctrl-C, and numba's environment variables."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import os, signal, threading
from streams import Stage, closed_loop, parameter, run, writes

class Slow(Stage):
    passes: int = parameter(1)
    x: float = writes()

    def step(self):
        for outer in range(self.passes):
            for inner in range(self.passes):
                self.x = 0.5 * self.x + max(inner % 3, 1) / 2

def loop(passes):
    return closed_loop(Slow(passes=passes), runs=200, steps=10**4, workers=2)

print(run(loop([1] * 200)).x[0])
"""
INTERRUPTED = """
signal.signal(signal.SIGINT, signal.default_int_handler)
for passes in ([10**12] * 200, [1] * 199 + [10**12]):
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        run(loop(passes))
    except KeyboardInterrupt:
        print("stopped")
print(run(loop([1] * 200)).x[0])
"""


def printed(program, **variables):
    command, environment = [sys.executable, "-c", program], os.environ | variables
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.skipif(sys.platform == "win32", reason="os.kill cannot send Ctrl-C there")
def test_ctrl_c_stops_a_very_long_for():
    assert printed(PROGRAM + INTERRUPTED) == ["1.0", "stopped", "stopped", "1.0"]


def test_stages_compile_though_numbas_jit_is_disabled(tmp_path):
    assert printed(PROGRAM, NUMBA_DISABLE_JIT="1", CURIOSITY_CACHE=str(tmp_path)) == ["1.0"]
