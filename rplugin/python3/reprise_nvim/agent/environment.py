"""The variables that a child process starts with."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

# What shells, terminals, Neovim and the likes of direnv note down for themselves.
_BOOKKEEPING = re.compile(
    r"""_ | (OLD)?PWD | SHLVL | COLUMNS | LINES | RANDOM | (EPOCH)?SECONDS | PS[0-4]
        | WINDOWID | \w*_WINDOW_ID | \w*_PANE(_ID)? | I?TERM_SESSION_ID | STARSHIP_\w+ | ATUIN_\w+
        | NVIM(_LOG_FILE)? | VIM(RUNTIME)? | MYVIMRC | DIRENV_(DIFF|WATCHES) | __MISE_\w+""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Environment:
    """Two are equal if a program would work alike in both. Its repr shows no value."""

    variables: Mapping[str, str] = field(compare=False, repr=False)
    _meaning: frozenset[tuple[str, str]] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        meant = {name: v for name, v in self.variables.items() if not _BOOKKEEPING.fullmatch(name)}
        if "PATH" in meant:  # a hook that prepends a folder each time changes nothing
            meant["PATH"] = os.pathsep.join(dict.fromkeys(meant["PATH"].split(os.pathsep)))
        object.__setattr__(self, "_meaning", frozenset(meant.items()))


OF_THE_HOST = Environment(dict(os.environ))
