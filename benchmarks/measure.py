"""Timing and reporting. Every figure is a ratio between two things measured in the same run."""

import gc
import statistics
import subprocess
import sys
import time
import timeit


def seconds(work, repeats=5):
    """Median processor time, after one run to warm up."""
    work()
    return statistics.median(timeit.repeat(work, "gc.enable()", time.process_time, repeats, 1, {"gc": gc}))


def wall_seconds(work, repeats=5):
    return statistics.median(timeit.repeat(work, repeat=repeats, number=1))


def peak_mb(*arguments):
    """Of one `prepgrade` command, in a process of its own. Linux only."""
    script = (
        "import atexit, sys\nfrom prepgrade.cli import main\n"
        "atexit.register(lambda: print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]))\nmain()"
    )
    done = subprocess.run([sys.executable, "-c", script, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode < 2 and not done.stderr, done.stderr
    return int(done.stdout.split()[-1]) / 1024


def note(what, value, unit):
    print(f"       {what}: {value:.3g} {unit}", flush=True)


def target(what, value, at_least=None, at_most=None):
    met = value >= at_least if at_least is not None else value <= at_most
    bound = f"at least {at_least}" if at_least is not None else f"at most {at_most}"
    print(f"{'ok    ' if met else 'MISSED'} {what}: {value:.3g} ({bound})", flush=True)
    return met
