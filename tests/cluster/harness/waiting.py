"""Polling. It is slow on purpose: under emulation each question delays its own answer."""

import time

import pytest

# It only bounds a hang. On a slow host two pods can take over a minute to start and reach each other.
DEADLINE = 240
# The kubelet tries a failed prepare or unprepare again after 60 to 90 s, and one may have to follow the other.
AFTER_RETRY = DEADLINE + 120
INTERVAL = 1


def until(what, probe, timeout=DEADLINE, explain=str, interval=INTERVAL):
    """Returns the first true answer of `probe`."""
    __tracebackhide__ = True
    end = time.monotonic() + timeout
    while not (answer := probe()):
        if time.monotonic() > end:
            pytest.fail(f"waited {timeout} s for {what}\n{explain()}")
        time.sleep(interval)
    return answer


def throughout(what, probe, seconds):
    """For the few cases where nothing signals that something did not happen."""
    __tracebackhide__ = True
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        assert probe(), f"it stopped being true that {what}"
        time.sleep(INTERVAL)
