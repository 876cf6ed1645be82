"""One agent process and its JSON-RPC connection, shared by its sessions in one workspace."""

import asyncio
import contextlib
import re
from collections.abc import Callable, Coroutine
from functools import partial
from typing import TYPE_CHECKING, Any

from reprise_nvim.agent import errors, sdk
from reprise_nvim.agent.framing import Junk
from reprise_nvim.agent.log import Log
from reprise_nvim.agent.process import Child, Children, Spawner
from reprise_nvim.agent.routes import Receiver, Routes
from reprise_nvim.agent.spec import AgentSpec, Timeouts
from reprise_nvim.agent.transport import OnResult, Transport
from reprise_nvim.model import fields
from reprise_nvim.model.fields import Json

if TYPE_CHECKING:
    from acp.connection import Connection

STDERR_LINES = 8
LOGGED_JUNK_LINES = 100

Warn = Callable[[str], None]


class Link:
    def __init__(
        self, spec: AgentSpec, timeouts: Timeouts, children: Children, log: Log, warn: Warn
    ) -> None:
        self.spec, self.timeouts, self.children = spec, timeouts, children
        self.routes = Routes()
        self.gone = ""
        """Why the process is no more; empty while it runs."""
        self.retired = False
        """No new session goes to it: it failed to answer, or its sign-in is out of date."""
        self.callers: list[Receiver] = []
        """Sessions with a request out. The newest gets the agent's questions that name none."""
        self._log, self._warn = log, warn
        self._stderr = log.follow(spec.name)
        self._transport = Transport(self._on_update, self._on_junk)
        self._child: Child | None = None
        self._connection: Connection | None = None
        self._junk_lines = 0

    @property
    def usable(self) -> bool:
        return not (self.gone or self.retired)

    def redact(self, text: str) -> str:
        return self._log.redact(text)

    async def start(self) -> None:
        spec, spawner = self.spec, Spawner(self.children, self.spec.environment)
        self._log.hide(spec.secrets)
        try:
            child = await spawner.spawn(
                spec.cmd, spec.folder, spec.added_variables, self._on_output, interactive=True
            )
        except (OSError, ValueError) as error:
            self.gone = _why_not_started(spec, error)
            self._log.add(spec.name, self.gone)
            raise errors.AgentGoneError(self.gone) from error
        self._child, self._transport.write = child, child.write
        self._log.add(spec.name, f"started, pid {child.pid}")
        child.ended.add_done_callback(lambda ended: self._on_exit(ended.result()))
        connection = await asyncio.to_thread(sdk.load)
        self._connection = connection.Connection(self._serve, self._transport)

    async def request(
        self, method: str, params: Json, timeout: float | None, on_result: OnResult | None = None
    ) -> Json:
        """`on_result` runs as the response is read, before any update that follows it."""
        from acp.exceptions import RequestError

        async def exchange() -> Any:
            if self.gone or self._connection is None:
                raise errors.NotReceivedError(self.gone)
            self._transport.watch_next_request(on_result and partial(_guarded, on_result))
            return await self._connection.send_request(method, params)

        try:
            result: Json = await (
                asyncio.wait_for(exchange(), timeout) if timeout else self._if_read(exchange())
            )
        except RequestError as error:
            original = error.data if isinstance(error.data, dict) else {"data": error.data}
            refusal = errors.AgentRefusedError(original)
            refusal.args = (self._log.redact(str(refusal)[:8000])[:4000],)
            self._log.add(self.spec.name, f"{method} failed: {refusal}")
            raise refusal from None
        except asyncio.CancelledError:
            self.retired |= method == "session/load"  # its replay would run into the next one's
            raise
        except ConnectionError:
            raise errors.AgentGoneError(self.gone) from None
        except asyncio.TimeoutError:
            self.retired = True
            message = f"{self.spec.name} did not answer {method} within {timeout:g} s."
            self._log.add(self.spec.name, message)
            raise errors.AgentSilentError(message + self._stderr_tail()) from None
        return result

    async def _if_read(self, exchange: Coroutine[Any, Any, Any]) -> Any:
        """Its answer can take any time, but the agent must at least read the request."""
        response, child = asyncio.create_task(exchange), self._child
        try:
            await asyncio.sleep(0)  # it has been written
            written = child.written if child else 0
            await asyncio.wait((response,), timeout=self.timeouts.request)
            if child and not response.done() and not child.has_read(written):
                self.retired = True
                message = f"{self.spec.name} has read no input for {self.timeouts.request:g} s."
                self._log.add(self.spec.name, message)
                raise errors.NotReceivedError(message + self._stderr_tail())
            return await response
        finally:
            response.cancel()

    async def notify(self, method: str, params: Json) -> None:
        if self._connection:
            with contextlib.suppress(ConnectionError):
                await self._connection.send_notification(method, params)

    def stop(self) -> None:
        self.gone = self.gone or f"{self.spec.name} was stopped."
        if self._child:
            self._child.stop()

    async def until_stopped(self) -> None:
        """Returns at once unless it has been told to stop."""
        if self.gone and self._child:
            await asyncio.shield(self._child.ended)

    def _on_output(self, fd: int, data: bytes) -> None:
        (self._transport.feed if fd == 1 else self._stderr.add)(data)

    def _on_update(self, params: Json) -> bool:
        return bool(_guarded(self.routes.deliver, params))

    def _on_junk(self, junk: Junk) -> None:
        name = self.spec.name
        if junk.over_limit or self._junk_lines < LOGGED_JUNK_LINES:
            self._log.add(name, f"not a usable message: {junk.head}")
        if junk.over_limit:
            text = f"A message from {name} was dropped: it was {junk.over_limit}."
            if found := re.search(r'"sessionId":\s*"([^"]*)"', junk.head):
                notice = {"sessionUpdate": "notice", "severity": "error", "title": text}
                self._on_update({"sessionId": found[1], "update": notice})
            self._warn(text)
            return
        self._junk_lines += 1
        if self._junk_lines == 1:
            self._warn(f"{name} wrote something that is not ACP. :Reprise log shows it.")

    def _on_exit(self, code: int) -> None:
        how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
        if self._child and self._child.hung_up:
            how = "closed its input or output, and was ended"
        self._log.add(self.spec.name, how)
        self.gone = self.gone or f"{self.spec.name} {how}.{self._stderr_tail()}"
        self._transport.end()
        for receiver in list(self.routes.receivers.values()):
            receiver.on_lost(self.gone)

    def _stderr_tail(self) -> str:
        lines = self._log.redact(str(self._stderr)).splitlines()[-STDERR_LINES:]
        tail = "\n".join(line if len(line) < 300 else "…" + line[-300:] for line in lines)
        return f" Its last words (more in :Reprise log):\n{tail}" if tail else ""

    async def _serve(self, method: str, params: object, is_notification: bool) -> Json | None:
        from acp.exceptions import RequestError

        params = params if isinstance(params, dict) else {}
        if is_notification:
            if method == "elicitation/complete":
                for each in {*self.routes.receivers.values(), *self.callers}:
                    await each.on_request(method, params, "")
            return None
        receiver, subagent = self.routes.find(fields.text(params, "sessionId"))
        if "sessionId" not in params and self.callers:
            receiver, subagent = self.callers[-1], ""
        try:
            if receiver is None and "sessionId" in params:
                raise errors.RefusalError("Unknown session", errors.INVALID_PARAMS)
            if receiver is None:
                raise errors.RefusalError("Method not found", errors.METHOD_NOT_FOUND)
            return await receiver.on_request(method, params, subagent)
        except errors.RefusalError as refusal:
            raise RequestError(refusal.code, str(refusal)) from None
        except Exception as error:
            _report(error)
            raise RequestError(errors.INTERNAL, "Internal error") from None


def _guarded(take: Callable[[Json], object], message: Json) -> object:
    """A bug of ours must not cost the messages that were read along with this one."""
    try:
        return take(message)
    except Exception as error:
        _report(error)
        return None


def _report(error: Exception) -> None:
    context = {"message": "A message could not be handled", "exception": error}
    asyncio.get_running_loop().call_exception_handler(context)


def _why_not_started(spec: AgentSpec, error: Exception) -> str:
    if not isinstance(error, FileNotFoundError):
        return f"{spec.name} could not be started: {error}"
    fix = f"Install it with:\n{spec.install}" if spec.install else "Check its `cmd` in setup()."
    return f"{spec.name} is not installed: {spec.cmd[0]} was not found. {fix}"
