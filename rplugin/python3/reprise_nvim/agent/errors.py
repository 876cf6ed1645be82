"""What can go wrong with an agent, by whose fault it is."""

from reprise_nvim.agent import quirks
from reprise_nvim.model import fields
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json

AUTH_REQUIRED = -32000
NOT_FOUND = -32002
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL = -32603


class AgentError(RepriseError):
    """The agent's fault, or its installation's."""


class AgentGoneError(AgentError):
    """The process did not start, or has ended."""


class AgentSilentError(AgentError):
    """It did not answer in time."""


class NotReceivedError(AgentError):
    """The request never reached it: it had ended, or it does not read its input."""


class AgentRefusedError(AgentError):
    """It answered with an error. The real reason is often only in the error's data."""

    def __init__(self, error: Json) -> None:
        data = fields.child(error, "data")
        code = fields.integer(error, "code")
        self.needs_sign_in, self.not_found = code == AUTH_REQUIRED, code == NOT_FOUND
        self.locked = data.get("reason") == quirks.LOCKED_ELSEWHERE
        self.final = not (self.locked or self.needs_sign_in)
        message = quirks.plain_error(fields.text(error, "message")) or "Error"
        detail = fields.text(data, "details") or fields.readable(error.get("data"))
        if message.startswith("Internal error: ") and "details" not in data:
            # The message has the reason, and the data only classifies it.
            message, detail = message.removeprefix("Internal error: "), ""
        super().__init__(f"{message}: {detail}" if detail not in message else message)


class RefusalError(Exception):
    """Our error response to one of the agent's requests."""

    def __init__(self, message: str, code: int = INTERNAL) -> None:
        super().__init__(message)
        self.code = code
