"""Each agent's command, and the files and environment that point it at the model stub."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

# How a new session treats an edit in its project. Codex asks only in its read-only mode, so its
# "ask" and "read-only" are the same; for the others, "read-only" is their plan mode.
Permissions = Literal["auto", "ask", "read-only"]


@dataclass(frozen=True)
class Profile:
    command: list[str]
    files: dict[str, str]  # By path under HOME.
    env: dict[str, str]
    read_only_mode: str  # The id of that mode on the wire.


_CODEX_CONFIG = """\
model = "gpt-5.5"
model_provider = "stub"
openai_base_url = "{url}/v1"
chatgpt_base_url = "{url}/v1"
check_for_update_on_startup = false
cli_auth_credentials_store = "file"
web_search = "disabled"

[model_providers.stub]
name = "stub"
base_url = "{url}/v1"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0

[analytics]
enabled = false

[feedback]
enabled = false

[otel]
exporter = "none"
trace_exporter = "none"
metrics_exporter = "none"

[tools.update_plan]
enabled = true

[features]
apps = false
plugins = false
remote_plugin = false
daemon_auto_start = false
unbounded_connection_retries = false
"""


def _codex(url: str, permissions: Permissions) -> Profile:
    return Profile(
        command=["codex-acp"],
        files={".codex/config.toml": _CODEX_CONFIG.format(url=url)},
        env={} if permissions == "auto" else {"INITIAL_AGENT_MODE": "read-only"},
        read_only_mode="read-only",
    )


def _claude(url: str, permissions: Permissions) -> Profile:
    mode = {"auto": "acceptEdits", "ask": "default", "read-only": "plan"}[permissions]
    return Profile(
        command=["claude-agent-acp"],
        files={".claude/settings.json": json.dumps({"permissions": {"defaultMode": mode}})},
        env={
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "DISABLE_TELEMETRY": "1",
        },
        read_only_mode="plan",
    )


def _opencode(url: str, permissions: Permissions) -> Profile:
    model = {"limit": {"context": 100_000, "output": 4000}}
    config = {
        "autoupdate": False,
        "share": "disabled",
        "enabled_providers": ["stub"],
        "model": "stub/one",
        "small_model": "stub/one",
        "default_agent": "plan" if permissions == "read-only" else "build",
        # A rule here would also override plan mode's ban on edits, so "ask" is for build mode only.
        "agent": {
            "build": {"permission": {"edit": "ask", "bash": "ask"} if permissions == "ask" else {}}
        },
        "provider": {
            "stub": {
                "npm": "@ai-sdk/openai-compatible",
                "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"},
                "models": {"one": model, "two": model},
            }
        },
    }
    return Profile(
        command=["opencode", "acp"],
        files={".config/opencode/opencode.json": json.dumps(config)},
        env={
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
            "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_PURE": "1",
            # It tries an npm install at start-up; these two make that fail at once.
            "npm_config_offline": "true",
            "npm_config_registry": url,
        },
        read_only_mode="plan",
    )


def _gemini(url: str, permissions: Permissions) -> Profile:
    mode = {"auto": "auto_edit", "ask": "default", "read-only": "plan"}[permissions]
    settings = {
        "general": {
            "defaultApprovalMode": mode,
            "enableAutoUpdate": False,
            "enableAutoUpdateNotification": False,
        },
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "tools": {"useRipgrep": False},
        "model": {"name": "gemini-2.5-flash"},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
    }
    return Profile(
        command=["gemini", "--acp"],
        files={".gemini/settings.json": json.dumps(settings)},
        env={
            "GEMINI_API_KEY": "dummy",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_FORCE_FILE_STORAGE": "true",
            "GOOGLE_GEMINI_BASE_URL": url,
            "METADATA_SERVER_DETECTION": "none",
        },
        read_only_mode="plan",
    )


_KIMI_CONFIG = """\
default_model = "one"
default_permission_mode = "{mode}"
default_plan_mode = {plan}
telemetry = false

[providers.stub]
type = "openai"
base_url = "{url}/v1"
api_key = "dummy"

[models.one]
provider = "stub"
model = "one"
max_context_size = 200000

[models.two]
provider = "stub"
model = "two"
max_context_size = 200000
"""


def _kimi(url: str, permissions: Permissions) -> Profile:
    mode = "yolo" if permissions == "auto" else "manual"
    config = _KIMI_CONFIG.format(url=url, mode=mode, plan=json.dumps(permissions == "read-only"))
    return Profile(
        command=["kimi", "acp"],
        files={".kimi-code/config.toml": config},
        env={},
        read_only_mode="plan",
    )


def _qwen(url: str, permissions: Permissions) -> Profile:
    mode = {"auto": "auto-edit", "ask": "default", "read-only": "plan"}[permissions]
    settings = {
        "general": {"enableAutoUpdate": False},
        "privacy": {"usageStatisticsEnabled": False},
        "security": {"auth": {"selectedType": "openai"}},
        "tools": {"approvalMode": mode},
    }
    return Profile(
        command=["qwen", "--acp"],
        files={".qwen/settings.json": json.dumps(settings)},
        env={"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "dummy", "OPENAI_MODEL": "stub"},
        read_only_mode="plan",
    )


def _copilot(url: str, permissions: Permissions) -> Profile:
    flags = {"auto": ["--allow-tool=write"], "ask": [], "read-only": ["--plan"]}[permissions]
    return Profile(
        command=["copilot", "--acp", *flags],
        files={},
        env={
            "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_MODEL": "stub",
            "COPILOT_OFFLINE": "true",
        },
        read_only_mode="https://agentclientprotocol.com/protocol/session-modes#plan",
    )


PROFILES: dict[str, Callable[[str, Permissions], Profile]] = {
    "codex": _codex,
    "claude": _claude,
    "opencode": _opencode,
    "gemini": _gemini,
    "kimi": _kimi,
    "qwen": _qwen,
    "copilot": _copilot,
}
