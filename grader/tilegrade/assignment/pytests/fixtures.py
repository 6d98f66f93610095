"""Fixtures that replace pytest's own, as a plugin. Their files lie where student code sees them."""

import logging
import os
import tempfile
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pytest


def _new_folder(name: str = "", numbered: bool = True) -> Path:
    os.makedirs(tempfile.gettempdir(), exist_ok=True)
    return Path(tempfile.mkdtemp())


@pytest.fixture
def tmp_path() -> Path:
    return _new_folder()


@pytest.fixture(scope="session")
def tmp_path_factory() -> Any:
    return SimpleNamespace(mktemp=_new_folder, getbasetemp=lambda: Path(tempfile.gettempdir()))


@pytest.fixture
def tmpdir() -> Any:
    from _pytest.compat import legacy_path

    return legacy_path(_new_folder())


@pytest.fixture
def caplog(request: Any) -> Any:
    from _pytest import logging as logs

    with logs.catching_logs(logs.LogCaptureHandler()) as handler:
        handler.setFormatter(logging.Formatter(logs.DEFAULT_LOG_FORMAT))
        request.node.stash[logs.caplog_handler_key] = handler
        request.node.stash[logs.caplog_records_key] = {"call": handler.records}
        yield (fixture := pytest.LogCaptureFixture(request.node, _ispytest=True))
        fixture._finalize()


@pytest.fixture
def subtests() -> Any:
    """The first that fails ends the test, which is all or nothing."""
    return SimpleNamespace(test=lambda *message, **values: nullcontext())
