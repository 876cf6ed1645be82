"""The agent asks the user to fill in a form, or to visit a page."""

from reprise_nvim.agent.serving import Verdict
from reprise_nvim.model.forms import Form
from reprise_nvim.model.questions import Choice, Question
from reprise_nvim.sessions.editors import Editors
from reprise_nvim.sessions.session import Session

_DECLINE = Choice("decline", "Decline", "reject_once")
_OPEN = Choice("open", "Open in the browser", "allow_once")
_BY_HAND = Choice("by_hand", "I will open it myself")
_FILL = Choice("fill", "Answer", "allow_once")
_SEND = Choice("send", "Send", "allow_once")
_CHANGE = Choice("change", "Change the answers")


class Forms:
    def __init__(self, session: Session, editors: Editors) -> None:
        self._session, self._editor = session, editors.ask(session.id)
        self._pages: dict[str, Question] = {}

    async def visit(self, message: str, url: str, host: str, key: str) -> Verdict:
        title = self._title(message)
        question = self._pages[key] = Question(title, [_OPEN, _BY_HAND, _DECLINE], f"{url}\n{host}")
        try:
            choice = await self._session.questions.ask(question)
        finally:
            self._pages.pop(key, None)
        if choice in (None, _DECLINE):
            return "decline" if choice else "cancel"
        # The message may hold a code to type there, and a remote Neovim has no browser.
        self._session.transcript.note("info", f"{title}\n{url}")
        if choice is _OPEN:
            await self._editor.open_url(url=url)
        return "accept"

    def visited(self, key: str) -> None:
        if question := self._pages.get(key):
            self._session.questions.settle(question, None)

    async def fill(self, message: str, form: Form) -> Verdict:
        """Leaving a dialog puts the question back, and answers are shown before they are sent."""
        turn, filled = self._session.state.turn, not form.fields
        while not (turn and turn.cancelled.is_set()):
            offered = [_SEND, *[_CHANGE] * bool(form.fields)] if filled else [_FILL]
            detail = form.summary(with_answers=filled)
            question = Question(self._title(message), [*offered, _DECLINE], detail)
            choice = await self._session.questions.ask(question)
            if choice in (None, _DECLINE):
                return "decline" if choice else "cancel"
            if choice is _SEND:
                return "accept"
            filled |= await self._ask_fields(form)
        return "cancel"

    def _title(self, message: str) -> str:
        return f"{self._session.row.agent} asks: {message}"

    async def _ask_fields(self, form: Form) -> bool:
        """Return False if the user left a dialog."""
        for field in form.fields:
            problem = ""
            while True:
                dialog = field.dialog(form.answers.get(field.name), problem)
                if (entered := await self._editor.ask_field(**dialog)) is None:
                    return False
                try:
                    form.enter(field, entered)
                    break
                except ValueError as error:
                    problem = str(error)
        return True
