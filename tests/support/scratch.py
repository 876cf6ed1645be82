"""Where this process's Neovims and hosts keep sockets and temporary files. It goes at the exit."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

FOLDER = Path(tempfile.mkdtemp(prefix="reprise-test-", dir="/tmp"))  # socket paths must be short
VARIABLES = {"TMPDIR": str(FOLDER), "REPRISE_SOCKET_DIR": str(FOLDER / "hosts")}

os.environ["REPRISE_SOCKET_DIR"] = VARIABLES["REPRISE_SOCKET_DIR"]
atexit.register(shutil.rmtree, FOLDER, ignore_errors=True)
