import pytest

from tracing.tracer import Tracer


@pytest.fixture(scope="session")
def tracer():
    with Tracer() as tracer:
        yield tracer
