"""The app is closed to all but its own pages."""

import html
import re
import socket
from urllib.parse import urlsplit

import psutil
import pytest
from click.testing import CliRunner

from course import RIGHT
from tilegrade.cli import tilegrade

FILES = {"ada/PA2.py": RIGHT, "ada/proof.pdf": "<script>1</script>", "ada/b.pdf": "%PDF-1.4"}


@pytest.fixture
def kim(course, desk):
    course.grade(course.download(FILES))
    return desk().open("ada")


def attachments(page):
    return [html.unescape(it) for it in re.findall(r'<a href="([^"]*/attachments/[^"]*)"', page)]


def test_without_the_token_no_address_gives_anything(kim):
    pdf = urlsplit(attachments(kim.page)[0])
    key, digest = pdf.path.split("/")[2::2]
    rules = [it.rule for it in kim.client.application.url_map.iter_rules()]

    for rule in [*rules, "/gradebook.sqlite"]:
        path = rule.replace("<key>", key).replace("<digest>", digest)
        wrong = ["", "token=", "token=secre", "token=é", *([pdf.query] if path != pdf.path else [])]
        for query in wrong:
            for method in ("GET", "POST"):
                response = kim.client.open(f"{path}?{query}", method=method, json={})
                assert response.status_code == 403
                assert not re.search("ada|secret|Sums", response.text)


def test_forged_requests_change_nothing(course, kim):
    address = kim.address("ada", "/set_fields")
    body = {"work": kim.work, "values": {"score": "1"}}

    for headers in ({"Origin": "http://localhost:1"}, {"Origin": "null"}, {"Host": "other.test"}):
        assert kim.client.post(address, json=body, headers=headers).status_code in (400, 403)
    assert kim.client.post(address, data=body).status_code == 415
    assert kim.client.post(address, json={**body, "who": "x" * 10**6}).status_code == 413
    assert kim.client.get("/?token=secret", headers={"Host": "other.test"}).status_code == 400
    assert course.query("SELECT * FROM adjustments") == []


def test_an_attachment_is_served_as_what_it_holds_and_not_as_its_name(kim):
    kinds = [kim.client.get(address).mimetype for address in attachments(kim.page)]

    assert kinds == ["application/pdf", "application/octet-stream"]


def test_the_server_listens_on_loopback_alone_with_a_new_token(course, serve):
    course.grade(course.download(FILES))

    (process, first), (_, second) = serve(), serve()

    listening = [it for it in psutil.Process(process.pid).net_connections() if not it.raddr]
    assert [it.laddr.ip for it in listening] == ["127.0.0.1"]
    assert urlsplit(first).query != urlsplit(second).query


def test_a_wrong_folder_or_a_taken_port_is_named(course):
    ended = CliRunner().invoke(tilegrade, ["review", str(course.folder)])
    assert (ended.exit_code, "no results here" in ended.stderr) == (2, True)

    course.grade(course.download(FILES))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        ended = CliRunner().invoke(tilegrade, ["review", str(course.out), "--port", port])
    assert (ended.exit_code, f"port {port}" in ended.stderr) == (2, True)
