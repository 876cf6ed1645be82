import pytest

from reprise_nvim.agent.log import EVENT_LENGTH, EVENTS, PROCESSES, STDERR_BYTES, Log

SECRET = "0123456789abcdefXYZ"


@pytest.mark.parametrize(
    "form",
    [
        "Authorization: Bearer {}",
        "GET /v1?api_key={}",
        '{{"access_token": "{}"}}',
        "password={}",
        "sk-{}",
        "ghp_{}",
        "https://me:{}@example.com/",
    ],
)
def test_what_looks_like_a_secret_is_hidden(form):
    log = Log()
    log.add("agent", form.format(SECRET))
    log.follow("agent").add(form.format(SECRET).encode())
    assert SECRET not in log.text()
    assert log.text().count("[hidden]") == 2


def test_known_secrets_are_hidden_even_one_byte_at_a_time(monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "from-the-shell")
    log = Log()
    log.hide({"ANYTHING": SECRET, "COLOUR": "red"})
    tail = log.follow("agent")
    for byte in f"\x1b[31mred\x1b[0m 語 {SECRET} from-the-shell".encode():
        tail.add(bytes([byte]))
    assert log.text().endswith("\nred 語 [hidden] [hidden]")


def test_dropping_old_output_leaves_no_half_of_a_secret():
    log = Log()
    log.hide({"KEY": SECRET})
    log.follow("agent").add(SECRET.encode() + b" ." * (STDERR_BYTES // 2 - 5))
    assert "XYZ" not in log.text()


def test_the_log_is_bounded_and_keeps_the_newest():
    log = Log()
    for number in range(EVENTS + 100):
        log.add("agent", f"event {number} " + "." * 2 * EVENT_LENGTH)
        log.follow("agent").add(b". " * STDERR_BYTES + b"end %d" % number)
    text = log.text()
    assert len(text) < EVENTS * (EVENT_LENGTH + 20) + PROCESSES * (STDERR_BYTES + 30)
    assert f"event {number} " in text
    assert text.endswith(f"end {number}")
