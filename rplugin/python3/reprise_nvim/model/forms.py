"""The fields of a form that an agent asks the user to fill in."""

import math
import re
from dataclasses import dataclass

from reprise_nvim.model import fields
from reprise_nvim.model.fields import Json


@dataclass(frozen=True)
class Field:
    name: str
    schema: Json
    required: bool

    @property
    def title(self) -> str:
        name = fields.text(self.schema, "title") or self.name
        description = fields.text(self.schema, "description")
        return fields.one_line(f"{name} ({description})" if description else name, 500)

    @property
    def _is_list(self) -> bool:
        return self.schema.get("type") == "array"

    @property
    def _choices(self) -> list[tuple[str, object]]:
        if self.schema.get("type") == "boolean":
            return [("Yes", True), ("No", False)]
        source = fields.child(self.schema, "items") if self._is_list else self.schema
        titled = (*fields.children(source, "oneOf"), *fields.children(source, "anyOf"))
        return [
            *((value, value) for value in fields.strings(source, "enum")),
            *((fields.text(item, "title"), fields.text(item, "const")) for item in titled),
        ]

    def dialog(self, problem: str) -> Json:
        """What the editor needs to ask for this field."""
        return {
            "prompt": f"{self.title} [{problem}]" if problem else self.title,
            "choices": [fields.one_line(label) for label, _ in self._choices],
            "multiple": self._is_list,
            "optional": not self.required,
            "default": fields.readable(self.schema.get("default")),
        }

    def read(self, entered: str | list[int]) -> object:
        """The value for typed text or chosen indexes; None to leave the field out."""
        if not entered and not self.required:
            return None
        if isinstance(entered, list):
            values = [self._choices[index][1] for index in entered]
            self._check(len(values), "minItems", "maxItems", " choices")
            return values if self._is_list else values[0]
        if not entered:
            raise ValueError("required")
        if self.schema.get("type") in ("number", "integer"):
            return self._number(entered)
        self._check(len(entered), "minLength", "maxLength", " characters")
        self._check_pattern(entered)
        return entered

    def _number(self, entered: str) -> float:
        whole = self.schema["type"] == "integer"
        try:
            value = int(entered) if whole else float(entered)
        except ValueError:
            value = math.inf
        if not abs(value) <= fields.LARGEST_NUMBER:
            raise ValueError("a whole number" if whole else "a number")
        self._check(value, "minimum", "maximum", "")
        return value

    def _check(self, amount: float, least: str, most: str, unit: str) -> None:
        if (bound := fields.number(self.schema, least)) is not None and amount < bound:
            raise ValueError(f"at least {bound}{unit}")
        if (bound := fields.number(self.schema, most)) is not None and amount > bound:
            raise ValueError(f"at most {bound}{unit}")

    def _check_pattern(self, entered: str) -> None:
        pattern = fields.text(self.schema, "pattern")
        try:
            matches = re.search(pattern, entered)
        except re.error:
            return  # a JavaScript pattern that Python cannot read: the agent checks it
        if not matches:
            raise ValueError(f"must match {pattern}")


def parse(schema: Json) -> list[Field]:
    properties, required = fields.child(schema, "properties"), fields.strings(schema, "required")
    return [
        Field(fields.scrub(name), fields.child(properties, name), name in required)
        for name in properties
    ]
