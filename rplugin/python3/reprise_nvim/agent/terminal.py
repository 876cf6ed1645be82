"""A command that an agent runs through us."""

import codecs
import os
import re
import signal
from collections.abc import Callable

from reprise_nvim.agent.errors import INVALID_PARAMS, RefusalError
from reprise_nvim.agent.process import Children
from reprise_nvim.model import fields
from reprise_nvim.model.fields import Json

MAX_OUTPUT_BYTES = 4 * 1024 * 1024


class Terminal:
    def __init__(self, params: Json, on_text: Callable[[str], None]) -> None:
        asked = fields.integer(params, "outputByteLimit")
        self._limit = MAX_OUTPUT_BYTES if asked is None else max(0, min(asked, MAX_OUTPUT_BYTES))
        self._params, self._on_text = params, on_text
        self._output = bytearray()
        self._truncated = False
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    async def start(self, children: Children, cwd: str) -> None:
        params = self._params
        cmd = [fields.text(params, "command"), *fields.strings(params, "args")]
        cwd = os.path.normpath(os.path.join(cwd, fields.text(params, "cwd")))
        is_line = len(cmd) == 1 and re.search(r"[\s|&;<>$]", cmd[0])
        if is_line and not os.path.exists(os.path.join(cwd, cmd[0])):
            cmd = ["sh", "-c", cmd[0]]  # agents send whole command lines this way
        pairs = fields.children(params, "env")
        env = {fields.text(pair, "name"): fields.text(pair, "value") for pair in pairs}
        try:
            self.child = await children.spawn(cmd, cwd, env, self._add, interactive=False)
        except (OSError, ValueError) as error:
            raise RefusalError(f"Cannot run {cmd[0]}: {error}", INVALID_PARAMS) from error

    def _add(self, _fd: int, data: bytes) -> None:
        self._output += data
        if (excess := len(self._output) - self._limit) > 0:
            self._truncated = True
            while self._output[excess : excess + 1] and self._output[excess] & 0xC0 == 0x80:
                excess += 1  # never begin in the middle of a character
            del self._output[:excess]
        self._on_text(self._decoder.decode(data))

    def output(self) -> Json:
        result = {"output": self._output.decode(errors="replace"), "truncated": self._truncated}
        return {**result, "exitStatus": self.exit_status()} if self.child.ended.done() else result

    def exit_status(self) -> Json:
        code = self.child.ended.result()
        if code >= 0:
            return {"exitCode": code, "signal": None}
        names = {known.value: known.name for known in signal.Signals}
        return {"exitCode": None, "signal": names.get(-code, str(-code))}
