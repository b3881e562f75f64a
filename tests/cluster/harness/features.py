"""With --features, pytest runs only the tests that features.yaml names."""

import pytest
import yaml

from .whole_run import suite_name


def names_of(item):
    """Its suite, alone and with its class, its function or its one case."""
    suite = suite_name(item.nodeid)
    names = [item.cls and item.cls.__name__, item.originalname, item.name]
    return {suite, *(f"{suite}::{name}" for name in names if name)}


class Features:
    def __init__(self, file):
        self._file = file
        listed = [(suite, names) for feature in yaml.safe_load(file.read_text()).values() for suite, names in feature.items()]
        self._order = [suite for suite, _ in listed]
        self._wanted = {suite if name == "all" else f"{suite}::{name}" for suite, names in listed for name in names}

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection_modifyitems(self, config, items):
        if unknown := self._wanted.difference(*map(names_of, items)):
            raise pytest.UsageError(f"{self._file} names tests that were not found: {', '.join(sorted(unknown))}")
        config.hook.pytest_deselected(items=[item for item in items if not names_of(item) & self._wanted])
        items[:] = [item for item in items if names_of(item) & self._wanted]
        yield  # pytest sorts them by its fixtures' parameters
        items.sort(key=lambda item: self._order.index(suite_name(item.nodeid)))
