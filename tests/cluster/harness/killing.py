"""Ending a command of kci in the middle."""

import subprocess
from contextlib import suppress

from . import waiting


def kill_after(cluster, command, delay, number):
    """False if the command ended first."""
    with cluster.in_background(*command.split()) as victim:
        with suppress(subprocess.TimeoutExpired):
            assert victim.wait(delay) == 0, victim.stdout.read()
            return False
        victim.send_signal(number)
        victim.wait(waiting.DEADLINE)
    return True
