import html
import json
import re
import subprocess
import sys
from contextlib import ExitStack

import pytest

from course import PROOF, Course
from tilegrade.review.app import create_app
from tilegrade.review.class_view import key_of
from tilegrade.workflows.marking import Marking


@pytest.fixture
def course(tmp_path):
    course = Course(tmp_path.resolve())
    course.edit("[parts.sums]", f"{PROOF}\n[parts.sums]")
    return course


class Desk:
    """One TA's requests to an app of their own, without a browser."""

    def __init__(self, course, stack, who):
        self.folder, self.who = course.out, who
        self.marking = Marking(course.out, stack)
        self.client = create_app(self.marking, "secret", lambda: None).test_client()

    def address(self, student, rest=""):
        return f"/students/{key_of(self.folder, student)}{rest}?token=secret"

    def open(self, student, query=""):
        self.student, self.page = student, self.client.get(self.address(student) + query).text
        self.work = re.search('data-work="(.*?)"', self.page)[1]
        self.seen = json.loads(html.unescape(re.search('data-values="(.*?)"', self.page)[1]))
        return self

    def send(self, action, status=200, **body):
        body = {"who": self.who, "work": self.work, **body}
        response = self.client.post(self.address(self.student, f"/{action}"), json=body)
        assert response.status_code == status, response.text[-500:]
        return response.json

    def set(self, values, status=200):
        return self.send("set_fields", status, values=values, seen=self.seen)


@pytest.fixture
def desk(course):
    with ExitStack() as stack:
        yield lambda who="Kim": Desk(course, stack, who)


@pytest.fixture
def serve(course):
    """Starts the real command, and gives its process and the address that it printed."""
    started = []

    def start(port=0):
        words = ["-m", "tilegrade", "review", course.out, "--no-browser", "--port", str(port)]
        started.append(
            subprocess.Popen([sys.executable, *words], stdout=subprocess.PIPE, text=True)
        )
        return started[-1], started[-1].stdout.readline().strip()

    yield start
    for process in started:
        process.kill()
        process.communicate()
