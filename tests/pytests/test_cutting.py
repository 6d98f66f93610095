"""In odd files of tests, a cut leaves out what is hidden (71xx), and breaks no public test."""

import pytest

from pytest_courses import check, write_course

TOP = """import json, unittest, pytest
from gradescope_utils.autograder_utils.decorators import visibility
from answer import double
hidden = visibility("hidden")
"""
SECRETS = """
test_cases = [7101]
expected = 7102
LOOPED = []
for x in range(7103, 7104): LOOPED.append(x)
with open("open.json") as file: SHOWN = json.load(file)
with open("7104.json") as file: READ = json.load(file)

class Base(unittest.TestCase):
    def check(self, x): self.assertEqual(double(x), x + x)
    def model(self): return 7105

class Mixed(Base):
    def test_public(self):
        expected = [self.check(x) for x in SHOWN]
        for x in expected: assert x is None
    @hidden
    def test_secret(self): assert test_cases and expected and LOOPED and READ and self.model()
    @visibility("hidden")
    @unittest.skip("next year")
    def test_skipped(self): assert double(7106)
"""
LEFTOVERS = """
SECRET = [7101]
EVERY = [1] + SECRET
def shared(x): assert double(x) == x + x

@hidden
def test_secret(): shared(SECRET[0])

@pytest.mark.skip
@pytest.mark.parametrize("x", EVERY)
def test_skipped(x): pass

class TestMade: pass
for number in (1, 2): setattr(TestMade, f"test_{number}", lambda self, x=number: shared(x))
def make(x): return lambda: shared(x)
test_assigned = make(3)
"""
SET_UP = """
class Shelf(list):
    def add(self, x): self.append(x); return x

class Mixed(unittest.TestCase):
    def setUp(self):
        self.shelf = Shelf()
        self.first = self.shelf.add(1)
        self.later = Shelf([7101])
        with open("in.txt", "w") as file: file.write("2")
    def test_public(self): assert double(len(self.shelf)) == int(open("in.txt").read())
    @hidden
    def test_secret(self):
        with open("in.txt") as file: assert self.first and self.later and file.read()
"""
BORROWED = """
class TestSecret:
    @staticmethod
    def shared(x): assert double(x) == x + x
    @hidden
    def test_secret(self): self.shared(7101)

def test_public(): TestSecret.shared(1)
"""
INHERITED = """
class Cases:
    def test_it(self): assert double(self.x) == 2 * self.x
class TestOpen(Cases): x = 1
@hidden
class TestSecret(Cases): x = 7101
"""
SOLUTION = "def double(x): return 2 * x"
FILES = {"answer.py": SOLUTION, "open.json": "[1]", "7104.json": "[2]"}


@pytest.fixture(scope="module", params=["SECRETS", "LEFTOVERS", "SET_UP", "BORROWED", "INHERITED"])
def course(request, tmp_path_factory):
    return write_course(tmp_path_factory.mktemp("c"), TOP + globals()[request.param], files=FILES)


def test_nothing_hidden_is_left(course):
    assert "710" not in repr(course.public_files)


def test_every_test_still_passes(course, sandbox):
    assert check(course, SOLUTION, sandbox).score == 100
