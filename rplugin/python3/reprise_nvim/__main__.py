"""`python -m reprise_nvim`; or this file by its path, where the package is not installed."""

import os
import sys

if __name__ == "__main__":
    if not __package__:
        sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    from reprise_nvim.cli.main import main

    main()
