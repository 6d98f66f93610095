"""Drives an offline Firefox by its Marionette protocol, since Playwright needs a patched one."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

PROGRAM = shutil.which("firefox-esr") or shutil.which("firefox")


@contextmanager
def firefox(profile):
    """Gives a function that sends one command, and returns its result."""
    (profile / "user.js").write_text('user_pref("marionette.port", 0);')
    options = ["--headless", "--marionette", "--offline", "--no-remote", "--profile", profile]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    environment = {**os.environ, "HOME": str(profile)}
    with subprocess.Popen([PROGRAM, *options], env=environment, **quiet) as process:
        try:
            port = profile / "MarionetteActivePort"
            while not (port.exists() and port.read_text()):
                assert process.poll() is None, "Firefox did not start"
                time.sleep(0.05)
            with socket.create_connection(("127.0.0.1", int(port.read_text()))) as line:
                yield _session(line.makefile("rwb"))
        finally:
            process.terminate()


def _session(stream):
    def receive():
        return json.loads(stream.read(int(b"".join(iter(lambda: stream.read(1) or b":", b":")))))

    def send(command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        stream.write(b"%d:%s" % (len(message), message))
        stream.flush()
        _, _, error, result = receive()
        assert not error, error
        return result.get("value") if isinstance(result, dict) else result

    receive()
    send("NewSession", timeouts={"implicit": 200_000})
    return send


def check_in(send, path):
    """Gives the file to the check.html that is open, and returns the headline."""

    def find(selector):
        return next(iter(send("FindElement", using="css selector", value=selector).values()))

    send("ExecuteScript", script="document.getElementById('status').className = 'busy'", args=[])
    send("ElementSendKeys", id=find("#file"), text=str(path))
    return send("GetElementText", id=find("#status:not(.busy) h2"))
