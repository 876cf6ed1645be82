"""`elicitation/*`: the agent asks the user to fill in a form, or to visit a page."""

from reprise_nvim.agent.errors import INVALID_PARAMS, RefusalError
from reprise_nvim.model import fields, forms
from reprise_nvim.model.fields import Json
from reprise_nvim.model.questions import Question, yes_or_no
from reprise_nvim.sessions.hub import Hub
from reprise_nvim.sessions.session import Session


class Elicitations:
    def __init__(self, hub: Hub, session: Session) -> None:
        self._editor, self._session = hub.editor, session
        self._pages: dict[str, Question] = {}

    async def create(self, params: Json) -> Json:
        if params.get("mode") == "url":
            return await self._page(params)
        if params.get("mode") == "form":
            return await self._form(params)
        raise RefusalError("Only the modes `form` and `url` are supported", INVALID_PARAMS)

    async def complete(self, params: Json) -> Json:
        if question := self._pages.get(fields.text(params, "elicitationId")):
            self._session.answer(question, None)
        return {}

    async def _refusal(self, question: Question) -> Json | None:
        choice = await self._session.ask(question)
        if choice and choice.id == "yes":
            return None
        return {"action": "decline" if choice else "cancel"}

    async def _page(self, params: Json) -> Json:
        url, key = fields.text(params, "url"), fields.text(params, "elicitationId")
        if not url.lower().startswith(("http://", "https://")):
            raise RefusalError("Only http and https pages can be opened", INVALID_PARAMS)
        question = yes_or_no(fields.text(params, "message"), url, "Open in the browser", "Decline")
        self._pages[key] = question
        try:
            if refusal := await self._refusal(question):
                return refusal
        finally:
            self._pages.pop(key, None)
        await self._editor.call("open_url", url=url)
        return {"action": "accept"}

    async def _form(self, params: Json) -> Json:
        """Leaving a dialog puts the question back, so nothing is answered by accident."""
        form = forms.parse(fields.child(params, "requestedSchema"))
        message, summary = fields.text(params, "message"), "\n".join(f.title for f in form)
        while True:
            if refusal := await self._refusal(yes_or_no(message, summary, "Answer", "Decline")):
                return refusal
            turn = self._session.turn
            content = await self._fill(form)
            if turn and turn.cancelled.is_set():
                return {"action": "cancel"}
            if content is not None:
                return {"action": "accept", "content": content}

    async def _fill(self, form: list[forms.Field]) -> Json | None:
        content: Json = {}
        for field in form:
            problem = ""
            while True:
                entered = await self._editor.call("ask_field", **field.dialog(problem))
                if entered is None:
                    return None
                try:
                    value = field.read(entered)
                except ValueError as error:
                    problem = str(error)
                    continue
                if value is not None:
                    content[field.name] = value
                break
        return content
