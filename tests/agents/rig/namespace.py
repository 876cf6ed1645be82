"""The loopback-only network namespace, outside which no real agent is started."""

import fcntl
import socket
import struct
import subprocess

UNSHARE = ["unshare", "-rn"]

_SIOCGIFFLAGS, _SIOCSIFFLAGS, _IFF_UP = 0x8913, 0x8914, 0x1
_IFREQ = struct.Struct("16sH22x")


class IsolationError(Exception):
    pass


def require_namespaces() -> None:
    try:
        subprocess.run([*UNSHARE, "true"], check=True, capture_output=True, text=True)
    except (OSError, subprocess.CalledProcessError) as error:
        reason = getattr(error, "stderr", "").strip() or error
        raise IsolationError(
            f"Network namespaces are unavailable: `unshare -rn` failed ({reason}).\n"
            "Real agents run only without a network, so nothing was tested. This needs Linux, "
            "util-linux and unprivileged user namespaces; `make test` needs none of them."
        ) from error


def require_only_loopback() -> None:
    if others := [name for _, name in socket.if_nameindex() if name != "lo"]:
        raise IsolationError(
            f"Refusing to start a real agent beside the network interface {', '.join(others)}. "
            "Use `make test-agents` or tests/agents/run.py."
        )


def bring_loopback_up() -> None:
    with socket.socket() as handle:
        _, flags = _IFREQ.unpack(fcntl.ioctl(handle, _SIOCGIFFLAGS, _IFREQ.pack(b"lo", 0)))
        fcntl.ioctl(handle, _SIOCSIFFLAGS, _IFREQ.pack(b"lo", flags | _IFF_UP))
