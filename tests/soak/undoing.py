"""Many runs of the random walk through turns, user actions, undos and redos."""

import multiprocessing
import os
import tempfile
import traceback
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from review.walk import Walk, WorktreeWalk


def walk(parent, seed):
    """Return how many undos there were, how many of them asked, and any violation."""
    os.environ["HOME"] = os.environ["XDG_CONFIG_HOME"] = str(parent)
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        each, violation = (Walk if seed % 10 else WorktreeWalk)(folder, seed), None
        try:
            each.run()
        except Exception:
            violation = f"walk {seed}: {traceback.format_exc()}"
        return each.undos, each.questions, violation


def run(rig, rng, count):
    first, undos, questions = rng.randrange(10**6), 0, 0
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("fork")) as pool:
        for done, asked, violation in pool.map(
            partial(walk, rig.home), range(first, first + count)
        ):
            undos, questions = undos + done, questions + asked
            rig.check(not violation, violation)
    return f"{count} sequences with {undos} undos, of which {questions} asked"
