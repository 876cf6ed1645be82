"""What an agent lets the user set or run in a session, in one shape for all three ACP styles."""

from dataclasses import asdict, dataclass, field, replace
from typing import Literal

from reprise_nvim.model import fields
from reprise_nvim.model.fields import Json

Value = str | bool

UPDATE_KINDS = frozenset(
    ("available_commands_update", "config_option_update", "current_mode_update", "usage_update")
)


@dataclass
class Option:
    id: str
    name: str
    category: str
    value: Value
    choices: list[Json]  # value, name, description
    via: Literal["config", "mode", "model"] = "config"

    def label(self, value: Value) -> str:
        names = (choice["name"] for choice in self.choices if choice["value"] == value)
        return next(names, str(value))

    def value_of(self, wanted: Value) -> Value:
        """A choice can be given by the name that menus show."""
        if any(choice["value"] == wanted for choice in self.choices):
            return wanted
        named: dict[str, Value] = {
            str(c[key]).casefold(): c["value"] for key in ("value", "name") for c in self.choices
        }
        return named.get(str(wanted).casefold(), wanted)

    def words(self) -> list[str]:
        """What the user can type for each choice."""
        return [c["value"] if isinstance(c["value"], str) else c["name"] for c in self.choices]


@dataclass
class Settings:
    options: list[Option] = field(default_factory=list)
    commands: list[Json] = field(default_factory=list)  # name, description, hint
    usage: Json = field(default_factory=dict)  # used, size, cost, currency

    def find(self, name: str) -> Option | None:
        """An option by id, else by category, so that "mode" and "model" work with any agent."""
        by_id = (option for option in self.options if option.id == name)
        by_category = (option for option in self.options if option.category == name)
        return next(by_id, None) or next(by_category, None)

    def settable(self) -> dict[str, list[str]]:
        """The words for each name that `find` takes, and under "" the options' ids."""
        names = {name for option in self.options for name in (option.id, option.category)}
        words = {name: option.words() for name in names if (option := self.find(name))}
        return {**words, "": [option.id for option in self.options]}

    def is_command(self, prompt: str) -> bool:
        """Whether the agent runs this prompt itself, perhaps without a model."""
        words = " ".join(prompt[:200].split()) + " "
        return any(words.startswith(f"/{command['name']} ") for command in self.commands)

    def values(self) -> dict[str, Value]:
        return {option.id: option.value for option in self.options if option.value != ""}

    def without_values(self) -> "Settings":
        return replace(self, options=[replace(option, value="") for option in self.options])

    def absorb(self, response: Json) -> None:
        """Config options win over the older `modes` and `models` that mirror them."""
        options = [o for o in map(_config_option, fields.children(response, "configOptions")) if o]
        older = [_older(response, "mode"), _older(response, "model")]
        covered = {name for option in options for name in (option.id, option.category)}
        options += [option for option in older if option and option.id not in covered]
        covered.update(option.id for option in options)
        lists_config = isinstance(response.get("configOptions"), list)
        self.options = options + [
            option
            for option in self.options
            if option.id not in covered and not (lists_config and option.via == "config")
        ]

    def apply(self, update: Json) -> None:
        kind = update["sessionUpdate"]
        if kind == "config_option_update":
            self.absorb(update)
        elif kind == "available_commands_update":
            self.commands = list(map(_command, fields.children(update, "availableCommands")))
        elif kind == "usage_update":
            self.usage = {**self.usage, **_usage(update)}
        elif (mode := self.find("mode")) and (value := fields.text(update, "currentModeId")):
            mode.value = value

    def to_data(self) -> Json:
        return asdict(self)

    @classmethod
    def from_data(cls, data: Json) -> "Settings":
        return cls([Option(**item) for item in data["options"]], data["commands"], data["usage"])


def _choice(item: Json, key: str) -> Json:
    value = fields.text(item, key)
    name = fields.one_line(fields.text(item, "name") or value)
    return {"value": value, "name": name, "description": _summary(item, "description")}


def _summary(item: Json, key: str) -> str:
    return fields.one_line(fields.text(item, key))


def _config_option(item: Json) -> Option | None:
    value: Value
    if item.get("type") == "boolean":
        value = item.get("currentValue") is True
        choices = [
            {"value": on, "name": ("off", "on")[on], "description": ""} for on in (True, False)
        ]
    elif item.get("type") == "select":
        value = fields.text(item, "currentValue")
        groups = fields.children(item, "options")
        flat = [each for group in groups for each in fields.children(group, "options") or [group]]
        choices = [_choice(each, "value") for each in flat]
    else:
        return None
    option_id = fields.text(item, "id")
    category = fields.text(item, "category") or option_id
    return Option(option_id, _summary(item, "name") or option_id, category, value, choices)


def _older(response: Json, via: Literal["mode", "model"]) -> Option | None:
    state, name = fields.child(response, f"{via}s"), via.title()
    key = "id" if via == "mode" else "modelId"
    choices = [_choice(item, key) for item in fields.children(state, f"available{name}s")]
    value = fields.text(state, f"current{name}Id")
    return Option(via, name, via, value, choices, via) if choices else None


def _command(item: Json) -> Json:
    return {
        "name": _summary(item, "name"),
        "description": _summary(item, "description"),
        "hint": _summary(fields.child(item, "input"), "hint"),
    }


def _usage(update: Json) -> Json:
    cost = fields.child(update, "cost")
    usage = {
        "used": fields.integer(update, "used"),
        "size": fields.integer(update, "size"),
        "cost": fields.number(cost, "amount"),
        "currency": _summary(cost, "currency") or None,
    }
    return {key: value for key, value in usage.items() if value is not None}
