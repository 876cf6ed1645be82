"""What an agent can ask of the user: to fill in a form, or to visit a page."""

import math
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from reprise_nvim.model import fields
from reprise_nvim.model.fields import Json


@dataclass(frozen=True)
class Field:
    name: str
    schema: Json
    required: bool

    @property
    def label(self) -> str:
        return fields.one_line(fields.text(self.schema, "title") or fields.scrub(self.name))

    @property
    def title(self) -> str:
        return _described(self.label, self.schema)

    @property
    def is_supported(self) -> bool:
        scalar = self.schema.get("type") in ("string", "number", "integer", "boolean")
        return scalar or (self._is_list and bool(self._choices))

    @property
    def _is_list(self) -> bool:
        return self.schema.get("type") == "array"

    @property
    def _choices(self) -> list[tuple[str, object]]:
        if self.schema.get("type") == "boolean":
            return [("Yes", True), ("No", False)]
        source = fields.child(self.schema, "items") if self._is_list else self.schema
        choices: list[tuple[str, object]] = [(v, v) for v in fields.strings(source, "enum")]
        for item in (*fields.children(source, "oneOf"), *fields.children(source, "anyOf")):
            value = fields.text(item, "const")
            choices.append((_described(fields.text(item, "title") or value, item), value))
        return choices

    def _chosen(self, value: object) -> list[int]:
        values = value if isinstance(value, list) else [value]
        return [index for index, (_, each) in enumerate(self._choices) if each in values]

    def show(self, value: object) -> str:
        labels = [self._choices[index][0] for index in self._chosen(value)]
        return ", ".join(labels) if self._choices else fields.readable(value)

    def dialog(self, earlier: object, problem: str) -> Json:
        """What the editor needs to ask for this field, starting from an earlier answer."""
        start = self.schema.get("default") if earlier is None else earlier
        return {
            "prompt": f"{self.title} [{problem}]" if problem else self.title,
            "choices": [fields.one_line(label) for label, _ in self._choices],
            "chosen": self._chosen(start),
            "multiple": self._is_list,
            "optional": not self.required,
            "default": fields.readable(start),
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


def _described(name: str, schema: Json) -> str:
    description = fields.text(schema, "description")
    return fields.one_line(f"{name} ({description})" if description else name, 500)


class Form:
    def __init__(self, schema: Json) -> None:
        named, required = fields.child(schema, "properties"), fields.strings(schema, "required")
        every = [Field(name, fields.child(named, name), name in required) for name in named]
        for field in every:
            if field.required and not field.is_supported:
                raise ValueError(f"The required field {field.label} is of a type that we lack")
        self.fields = [field for field in every if field.is_supported]
        self.answers: Json = {}

    def enter(self, field: Field, entered: str | list[int]) -> None:
        """Raises ValueError, with what the field needs, for an answer that does not fit."""
        if (value := field.read(entered)) is None:
            self.answers.pop(field.name, None)
        else:
            self.answers[field.name] = value

    def summary(self, *, with_answers: bool) -> str:
        if not with_answers:
            return "\n".join(field.title for field in self.fields)
        shown = ((field.label, field.show(self.answers.get(field.name))) for field in self.fields)
        return "\n".join(f"{label}: {answer or '(none)'}" for label, answer in shown)


def host_line(url: str) -> str:
    """Where a page is, for the user to judge. Raises ValueError for one that we do not open."""
    try:
        parts = urlsplit(url)
        host = parts.hostname if parts.scheme in ("http", "https") else None
    except ValueError:
        host = None
    # A browser reads a backslash as a slash, and would go to another host than the one shown.
    if not host or not url.isprintable() or "\\" in url:
        raise ValueError("Only well-formed http and https pages can be opened")
    imitates = not host.isascii() or "xn--" in host
    return f"Host: {host}" + " (an international name, which can imitate another)" * imitates
