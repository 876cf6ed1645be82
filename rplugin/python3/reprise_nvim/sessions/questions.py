"""The questions that a session has open for the user, oldest first."""

import asyncio
from collections.abc import Callable, Iterator
from typing import Any

from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.questions import Choice, Question
from reprise_nvim.sessions.state import State


class Questions:
    def __init__(self, state: State[Any], on_change: Callable[[], None]) -> None:
        self._state, self._on_change = state, on_change
        self._open: dict[Question, asyncio.Future[Choice | None]] = {}

    def __iter__(self) -> Iterator[Question]:
        return iter(list(self._open))

    def __len__(self) -> int:
        return len(self._open)

    async def ask(self, question: Question) -> Choice | None:
        """Wait for the user. None means that the question was cancelled."""
        if self._state.cancelling:
            return None
        self._open[question] = answer = asyncio.Future[Choice | None]()
        self._on_change()
        try:
            return await answer
        finally:
            self.settle(question, None)

    async def confirm(self, question: Question) -> bool:
        choice = await self.ask(question)
        return choice is not None and choice.id == "yes"

    def find(self, question_id: int | None) -> Question:
        """The question with this id, or with none given the oldest."""
        if question := next((each for each in self if question_id in (None, each.id)), None):
            return question
        if question_id is None:
            raise RepriseError("No request is waiting for an answer here.")
        raise RepriseError("That request is no longer open: it was answered or withdrawn.")

    def answer(self, question_id: int | None, choice: int | str) -> None:
        """`choice` is an index or a kind. Rejecting always works: at worst it cancels."""
        question = self.find(question_id)
        chosen = [c for index, c in enumerate(question.choices) if choice in (index, c.kind)]
        if not chosen and choice != "reject_once":
            raise RepriseError("No such option here. :Reprise answer lists them.")
        self.settle(question, chosen[0] if chosen else None)

    def reject(self, question_id: int) -> None:
        """Unless it has been answered or withdrawn meanwhile."""
        if any(question.id == question_id for question in self):
            self.answer(question_id, "reject_once")

    def settle(self, question: Question, choice: Choice | None) -> None:
        if (answer := self._open.pop(question, None)) and not answer.done():
            answer.set_result(choice)
        self._on_change()

    def cancel(self) -> None:
        for question in self:
            self.settle(question, None)
