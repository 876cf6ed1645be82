"""Agent messages of every kind that we take: valid, with fields gone wrong, and not ACP at all."""

import json

STRINGS = [
    *("", " ", "\n", "\r\n\r", "\t", "\0", "a\0b", "\x1b[31mred", "\x7f\x85\u2028\ufeff\u202e"),
    *("\ud83d", "\ude00", "\ud83d\ude00", "日本語", "e\u0301", "%{1}%!%", "\\", "]]'\"", "<CR>|"),
    *("```", "```lua\nlocal x = 1\n", "\n~~~\n", "# head\n", "| a |\n|---|\n", "[a](b) **c** `d`"),
    *("- item\n  - more", "> quote", "vim: set ft=x :", "{open}{x}", "word " * 200, "x" * 5000),
]
SCALARS = [None, True, False, 0, -1, 1, 7, 1.5, 2**31, 2**63, -(10**30), 1e308, float("nan")]
CHUNKS = ("agent_message_chunk", "agent_thought_chunk", "user_message_chunk")
STATUSES = ("pending", "in_progress", "completed", "failed")


class Generator:
    def __init__(self, rng, project):
        self.rng, self.project = rng, project

    def one(self, *values):
        return self.rng.choice(values)

    def some(self, make):
        return [make() for _ in range(self.rng.randrange(4))]

    def text(self):
        return "".join(self.rng.choices(STRINGS, k=self.rng.randint(1, 3)))

    def name(self):
        """From a small set, so that later messages meet earlier ones."""
        return f"id{self.rng.randrange(40)}"

    def path(self):
        return f"{self.project}/{self.one(self.name(), self.rng.choice(STRINGS))}"

    def anything(self):
        value = self.one(self.text(), self.rng.choice(SCALARS))
        return self.one(value, value, [], {}, [value], [[value]], {self.text(): value})

    def spoil(self, value):
        """Replace or drop one part, at any depth."""
        keys = list(value) if isinstance(value, dict) else []
        keys = list(range(len(value))) if isinstance(value, list) else keys
        if not keys or self.rng.random() < 0.1:
            return self.anything()
        if self.rng.random() < 0.15:
            del value[self.rng.choice(keys)]
        else:
            key = self.rng.choice(keys)
            value[key] = self.spoil(value[key])
        return value

    def block(self):
        plain = {"type": "text", "text": self.text()}
        return self.one(
            *(plain, plain, plain),
            {"type": self.one("image", "audio"), "data": "AAAA", "mimeType": self.text()},
            {"type": "resource_link", "uri": self.text(), "name": self.text()},
            {"type": "resource", "resource": {"uri": self.text(), "text": self.text()}},
        )

    def tool_content(self):
        return self.one(
            {"type": "content", "content": self.block()},
            {"type": "diff", "path": self.path(), "oldText": self.text(), "newText": self.text()},
            {"type": "terminal", "terminalId": self.name()},
        )

    def tool(self):
        output = {"terminal_id": self.name(), "data": self.text(), "exit_code": 1}
        optional = {
            "title": self.text(),
            "kind": self.one("read", "edit", "execute", "other"),
            "status": self.one(*STATUSES),
            "content": self.some(self.tool_content),
            "locations": self.some(lambda: {"path": self.path(), "line": self.one(*SCALARS)}),
            "rawInput": {"command": self.anything()},
            "rawOutput": self.anything(),
            "_meta": {
                self.one("terminal_output", "terminal_output_delta", "terminal_exit"): output
            },
        }
        return {"toolCallId": self.name(), **dict(self.rng.sample([*optional.items()], 4))}

    def option(self):
        choices = self.some(lambda: {"value": self.name(), "name": self.text()})
        return {
            **{"id": self.name(), "name": self.text(), "category": self.one("model", "other")},
            **self.one(
                {"type": "select", "currentValue": self.name(), "options": choices},
                {"type": "select", "currentValue": self.text(), "options": [{"options": choices}]},
                {"type": "boolean", "currentValue": True},
            ),
        }

    def settings(self):
        models = self.some(lambda: {"modelId": self.name(), "name": self.text()})
        state = {"currentModelId": self.name(), "availableModels": models}
        return {"configOptions": self.spoil(self.some(self.option)), "models": self.spoil(state)}

    def update(self):
        text, name = self.text, self.name

        def steps():
            return self.some(lambda: {"content": text(), "status": self.one(*STATUSES)})

        def command():
            return {"name": text(), "description": text(), "input": {"hint": text()}}

        makers = {
            **dict.fromkeys(CHUNKS, lambda: {"content": self.block(), "messageId": name()}),
            **dict.fromkeys(("tool_call", "tool_call_update"), self.tool),
            "plan": lambda: {"entries": steps()},
            "plan_update": lambda: {
                "plan": {"planId": name(), "entries": steps(), "content": text()}
            },
            "plan_removed": lambda: {"planId": name()},
            "notice": lambda: {"severity": "warning", "title": text(), "description": text()},
            "compaction_update": lambda: {"compactionId": name(), "summary": self.some(self.block)},
            "compaction_summary_chunk": lambda: {"compactionId": name(), "content": self.block()},
            "subagent_update": lambda: {
                "sessionId": name(),
                "title": text(),
                "state": {"state": "idle"},
            },
            "session_message": lambda: {"messageId": name(), "content": self.some(self.block)},
            "session_message_chunk": lambda: {"messageId": name(), "content": self.block()},
            "available_commands_update": lambda: {"availableCommands": self.some(command)},
            "config_option_update": lambda: {"configOptions": self.some(self.option)},
            "current_mode_update": lambda: {"currentModeId": name()},
            "session_info_update": lambda: {"title": text(), "updatedAt": text()},
            "usage_update": lambda: {
                **{key: self.one(*SCALARS) for key in ("used", "size")},
                "cost": {"amount": self.one(*SCALARS), "currency": text()},
            },
            text(): lambda: {text(): self.anything()},
        }
        kind = self.one(*makers, *CHUNKS[:2] * 3, *["tool_call_update"] * 3)
        return "session/update", {"update": {"sessionUpdate": kind, **makers[kind]()}}

    def request(self):
        choice = {"optionId": self.name(), "name": self.text(), "kind": "reject_once"}
        field = {"type": self.one("string", "integer", "array", "boolean"), "enum": [self.text()]}
        schema = {"type": "object", "properties": {self.text(): field}, "required": [self.text()]}
        terminal = f"terminal/{self.one('output', 'wait_for_exit', 'kill', 'release')}"
        return self.one(
            ("session/request_permission", {"toolCall": self.tool(), "options": [choice]}),
            ("fs/read_text_file", {"path": self.path(), "line": 1, "limit": 2}),
            ("fs/write_text_file", {"path": self.path(), "content": self.text()}),
            ("terminal/create", {"args": [self.text()], "env": [{"name": "A", "value": "b"}]}),
            (terminal, {"terminalId": self.name()}),
            (
                "elicitation/create",
                {"mode": "form", "message": self.text(), "requestedSchema": schema},
            ),
            ("elicitation/complete", {"elicitationId": self.name()}),
            ("$/cancel_request", {"requestId": self.name()}),
            (self.text(), {}),
        )

    def line(self):
        """Half are valid in shape."""
        is_request = self.rng.random() < 0.05
        method, params = self.request() if is_request else self.update()
        params["sessionId"] = self.one(*["$session"] * 9, self.name())
        message = {"jsonrpc": "2.0", "method": method, "params": params}
        message |= {"id": self.name()} if is_request else {}
        fate = self.rng.random()
        if fate < 0.42:
            for _ in range(self.rng.randint(1, 3)):
                message["params"] = self.spoil(message["params"])
        elif fate < 0.45:
            message = self.spoil(message)
        elif fate < 0.46:
            message = {"id": self.name(), self.one("result", "error"): self.anything()}
        if method == "terminal/create":
            params["command"] = "true"  # set last: generated text is never run
        data = json.dumps(message).encode()
        if 0.46 <= fate < 0.5:
            data = self.one(data[: self.rng.randrange(len(data))], self.rng.randbytes(40))
        return data.replace(b"\n", b" ") + b"\n"
