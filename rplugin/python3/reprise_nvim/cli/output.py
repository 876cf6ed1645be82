"""Printing. Old text may hold anything, and none of it may steer the terminal."""

import contextlib
import json
import re
import signal
import sys
import time
from typing import NamedTuple

SHORT_ID = 8

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_RAW_IN_JSON = re.compile("[\x7f-\x9f]")


class Result(NamedTuple):
    data: object
    text: str
    found: bool = True
    remark: str = ""  # for stderr, after the rest


def write(result: Result, *, as_json: bool) -> int:
    """Return the exit code. A reader that has left ends us quietly, as it would `cat`."""
    if as_json:
        text = json.dumps(result.data, ensure_ascii=False, indent=2) + "\n"
        text, encoding = _RAW_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text), "utf-8"
    else:
        text, encoding = _visible(result.text), sys.stdout.encoding
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    with open(sys.stdout.fileno(), "wb", closefd=False) as stdout:
        stdout.write(text.encode(encoding, "backslashreplace"))
    if result.remark and not as_json:
        tell(result.remark)
    return 0 if result.found else 1


def tell(message: str) -> None:
    with contextlib.suppress(BrokenPipeError):
        print(f"reprise: {_visible(message)}", file=sys.stderr, flush=True)


def day(seconds: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(seconds))


def _visible(text: str) -> str:
    return _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", text.replace("\r\n", "\n"))
