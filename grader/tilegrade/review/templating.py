"""The app's templates. They build on the built-in pages, whatever a course has made of its own."""

from functools import cache
from pathlib import Path

import jinja2
from flask import url_for
from markupsafe import Markup

from tilegrade.reports.templates import environment_in, verbatim


def app_environment() -> jinja2.Environment:
    environment = environment_in(Path(__file__).parent)
    environment.globals.update(
        url_for=url_for, verbatim=cache(lambda name: Markup(verbatim(environment, name)))
    )
    return environment
