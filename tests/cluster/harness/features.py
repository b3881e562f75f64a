"""With --features, pytest runs only the tests that features.yaml names."""

import pytest
import yaml


def names_of(item):
    """Its suite, alone and with its class, its function or its one case."""
    suite = item.nodeid.removeprefix("tests/cluster/").partition("::")[0]
    names = [item.cls and item.cls.__name__, item.originalname, item.name]
    return {suite, *(f"{suite}::{name}" for name in names if name)}


class Features:
    def __init__(self, file):
        self._file = file
        self._wanted = {f"{suite}::{name}" if name != "all" else suite
                        for suites in yaml.safe_load(file.read_text()).values() for suite, names in suites.items() for name in names}

    def pytest_collection_modifyitems(self, config, items):
        if unknown := self._wanted.difference(*map(names_of, items)):
            raise pytest.UsageError(f"{self._file} names tests that were not found: {', '.join(sorted(unknown))}")
        config.hook.pytest_deselected(items=[item for item in items if not names_of(item) & self._wanted])
        items[:] = [item for item in items if names_of(item) & self._wanted]
