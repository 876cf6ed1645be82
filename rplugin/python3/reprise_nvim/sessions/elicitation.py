"""`elicitation/*`: the agent asks the user to fill in a form, or to visit a page."""

from urllib.parse import urlsplit

from reprise_nvim.agent.errors import INVALID_PARAMS, RefusalError
from reprise_nvim.model import fields, forms
from reprise_nvim.model.fields import Json
from reprise_nvim.model.questions import Choice, Question
from reprise_nvim.sessions.hub import Hub
from reprise_nvim.sessions.session import Session

_DECLINE = Choice("decline", "Decline", "reject_once")
_OPEN = Choice("open", "Open in the browser", "allow_once")
_BY_HAND = Choice("by_hand", "I will open it myself")
_FILL = Choice("fill", "Answer", "allow_once")
_SEND = Choice("send", "Send", "allow_once")
_CHANGE = Choice("change", "Change the answers")


class Elicitations:
    def __init__(self, hub: Hub, session: Session) -> None:
        self._editor, self._session = hub.editor, session
        self._pages: dict[str, Question] = {}

    async def create(self, params: Json) -> Json:
        title = f"{self._session.row.agent} asks: {fields.text(params, 'message')}"
        if params.get("mode") == "url":
            return await self._page(title, params)
        if params.get("mode") == "form":
            return await self._form(title, params)
        raise RefusalError("Only the modes `form` and `url` are supported", INVALID_PARAMS)

    async def complete(self, params: Json) -> Json:
        if question := self._pages.get(fields.text(params, "elicitationId")):
            self._session.answer(question, None)
        return {}

    async def _page(self, title: str, params: Json) -> Json:
        url, key = fields.text(params, "url"), fields.text(params, "elicitationId")
        question = Question(title, [_OPEN, _BY_HAND, _DECLINE], f"{url}\n{_host_line(url)}")
        self._pages[key] = question
        try:
            choice = await self._session.ask(question)
        finally:
            self._pages.pop(key, None)
        if choice in (None, _DECLINE):
            return _refusal(choice)
        # The message may hold a code to type there, and a remote Neovim has no browser.
        self._session.transcript.note("info", f"{title}\n{url}")
        if choice is _OPEN:
            await self._editor.call("open_url", url=url)
        return {"action": "accept"}

    async def _form(self, title: str, params: Json) -> Json:
        """Leaving a dialog puts the question back, and answers are shown before they are sent."""
        try:
            form = forms.Form(fields.child(params, "requestedSchema"))
        except ValueError as error:
            raise RefusalError(str(error), INVALID_PARAMS) from error
        turn, filled = self._session.turn, not form.fields
        while not (turn and turn.cancelled.is_set()):
            offered = [_SEND, *[_CHANGE] * bool(form.fields)] if filled else [_FILL]
            detail = form.summary(with_answers=filled)
            choice = await self._session.ask(Question(title, [*offered, _DECLINE], detail))
            if choice in (None, _DECLINE):
                return _refusal(choice)
            if choice is _SEND:
                return {"action": "accept", "content": form.answers}
            filled |= await self._fill(form)
        return _refusal(None)

    async def _fill(self, form: forms.Form) -> bool:
        """Return False if the user left a dialog."""
        for field in form.fields:
            problem = ""
            while True:
                dialog = field.dialog(form.answers.get(field.name), problem)
                entered = await self._editor.call("ask_field", **dialog)
                if entered is None:
                    return False
                try:
                    form.enter(field, entered)
                    break
                except ValueError as error:
                    problem = str(error)
        return True


def _refusal(choice: Choice | None) -> Json:
    return {"action": "decline" if choice else "cancel"}


def _host_line(url: str) -> str:
    try:
        parts = urlsplit(url)
        host = parts.hostname if parts.scheme in ("http", "https") else None
    except ValueError:
        host = None
    # A browser reads a backslash as a slash, and would go to another host than the one shown.
    if not host or not url.isprintable() or "\\" in url:
        raise RefusalError("Only well-formed http and https pages can be opened", INVALID_PARAMS)
    imitates = not host.isascii() or "xn--" in host
    return f"Host: {host}" + " (an international name, which can imitate another)" * imitates
