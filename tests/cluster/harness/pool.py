"""Groups of tests that ask for the same settings take turns on one cluster, which is reset between them."""


class Pool:
    def __init__(self, make_cluster):
        self._make = make_cluster
        self._cluster, self._settings, self._started = None, None, []
        self._in_use = False

    def take(self, settings):
        if self._cluster and settings == self._settings:
            # A new object, because the last group may have changed the old one's variables and filled its folder.
            place = {name: self._cluster.environment[name] for name in ("KUBEVIRTCI_STATE_DIR", "KUBEVIRTCI_PREFIX")}
            self._cluster = self._make(settings, **place)
        else:
            self.close()
            self._cluster, self._settings = self._make(settings), settings
        try:
            self._reset() if self._cluster.report("list") else self._start()
        except BaseException:
            self.close()  # or the next group would fail on it too
            raise
        self._in_use = True
        return self._cluster

    def give_back(self):
        self._in_use = False

    def close(self):
        """Makes room for a cluster of a test's own."""
        if self._cluster and not self._in_use:
            self._cluster.down()
            self._cluster = None

    def _start(self):
        start = self._cluster.up()
        assert start == "warm" or self._settings not in self._started, f"the second start with these settings was {start}"
        self._started.append(self._settings)

    def _reset(self):
        for snapshot in self._cluster.report("snapshot", "list"):
            self._cluster.kci("snapshot", "rm", snapshot["name"])
        said = self._cluster.kci("reset").stderr
        assert "Starting cold" not in said and "Booting" not in said, f"the reset did not resume the saved memory:\n{said}"
        self._cluster.started = "warm"
