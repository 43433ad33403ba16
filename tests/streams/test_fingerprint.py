"""A digest changes with whatever can change a result, and with nothing else."""

import subprocess
import sys

HOLDERS = {
    "namespace": "from types import SimpleNamespace\nc = SimpleNamespace(k={})\nf = lambda: c.k",
    "series": "import pandas\nc = pandas.Series([{}])\nf = lambda: c[0]",
    "frame": "import pandas\nc = pandas.DataFrame([{}])\nf = lambda: c[0]",
    "path": "import pathlib\nc = pathlib.Path('{}')\nf = lambda: c",
    "distribution": "from scipy import stats\nc = stats.norm({})\nf = lambda: c.mean()",
    "slots": "import dataclasses\n@dataclasses.dataclass(slots=True)\nclass C: gain: int\n"
    "c = C({})\nf = lambda: c.gain",
    "dunder": "class C:\n def __neg__(self): return {}\nf = lambda: -C()",
    "cached": "import functools\n@functools.cache\ndef g(): return {}\nf = lambda: g()",
    "partial": "import functools\nf = functools.partial(pow, {})",
    "cached_property": "import functools\nclass f:\n"
    " @functools.cached_property\n def gain(self): return {}",
    "inner_import": "def f():\n from config import gain\n return gain()",
    "attribute": "import config\nclass f:\n c = config\n def step(self): return self.c.gain()",
    "module_argument": "import config\ng = lambda c: c.GAIN\nf = lambda: g(config)",
}


def test_digests_follow_values_however_they_are_held(tmp_path):
    def digests(gain):
        (tmp_path / "config.py").write_text(f"GAIN = {gain}\ndef gain(): return {gain}")
        lines = ["from streams import fingerprint"]
        for name, source in HOLDERS.items():
            (tmp_path / f"by_{name}.py").write_text(source.format(gain))
            lines.append(f"import by_{name}; print(fingerprint(by_{name}.f))")
        command = [sys.executable, "-B", "-c", "\n".join(lines)]
        output = subprocess.check_output(command, cwd=tmp_path, text=True)
        return dict(zip(HOLDERS, output.split(), strict=True))

    first, changed = digests(111), digests(999)
    assert digests(111) == first
    assert [name for name in HOLDERS if first[name] == changed[name]] == []
