"""A host that hangs in the middle of changing files, to be killed there."""

import sys

_PROGRAM = """#!{python}
import os, pathlib, signal, sys  # pathlib first: in 3.10 it keeps `os.replace` in a class
def replace(source, target, real=os.replace, **folders):
    if target == {name!r}:
        signal.pause()
    real(source, target, **folders)
os.replace = replace
_, program, *sys.argv[1:] = sys.argv[sys.argv.index("-c") :]
exec(program)
"""


def python_that_stalls_at(name, home):
    (python := home / "python").write_text(_PROGRAM.format(python=sys.executable, name=name))
    python.chmod(0o755)
    return str(python)
