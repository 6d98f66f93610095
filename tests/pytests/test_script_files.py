"""Which of the course's files students get, when a public test starts a script."""

from pytest_courses import write_course


def test_a_script_brings_the_files_that_its_command_names_and_no_others(tmp_path):
    tests = """
        import subprocess, sys
        def test_script():
            assert subprocess.check_output([sys.executable, "answer.py", "in.txt"]) == b"shown"
    """
    files = {
        "answer.py": "import sys\nprint(open(sys.argv[1]).read(), end='')",
        "in.txt": "shown",
        "answers.txt": "secret",
    }

    (part,) = write_course(tmp_path, tests, files=files).parts

    assert sorted(part.public_files) == ["in.txt", "test_answer.py"]
