"""The `reprise` command as a shell runs it, and its server as an agent does."""

import contextlib
import json
import subprocess
import sys
from pathlib import Path

import reprise_nvim
from support import scratch

SOURCES = Path(reprise_nvim.__file__).parents[1]
COMMAND = [sys.executable, "-I", str(SOURCES / "reprise_nvim/__main__.py")]


def reprise(*arguments, cwd, command=COMMAND, **variables):
    """With no Neovim or git on PATH."""
    env = {"HOME": str(cwd), "PATH": "/nowhere", "LANG": "C.UTF-8", "TZ": "UTC"}
    env |= scratch.VARIABLES | variables
    done = subprocess.run([*command, *arguments], cwd=cwd, env=env, input=b"", capture_output=True)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr, done.stderr
    return done


class Server:
    def __init__(self, process):
        self.process = process
        client = {"name": "test", "version": "1"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self._send(method="notifications/initialized")

    def _send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def ask(self, method, **params):
        self._send(id=1, method=method, params=params)
        return json.loads(self.process.stdout.readline())["result"]

    def call(self, tool, **arguments):
        result = self.ask("tools/call", name=tool, arguments=arguments)
        [content] = result["content"]
        return "ERROR " * result.get("isError", False) + content["text"]


@contextlib.contextmanager
def serving(command, cwd, env=None):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, cwd=cwd, env=env or {}, **pipes) as process:
        yield Server(process)
    assert process.returncode == 0, "it ends when its agent closes the pipe"
