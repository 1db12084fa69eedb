"""Arc takes a coding agent through plan, impl, verify and docs, with a person's approval at each gate.

`Project` and `ArcError` are the public Python API. Every submodule is private and may change.
"""

from typing import TYPE_CHECKING

from arc.rules.errors import ArcError

if TYPE_CHECKING:
    from arc.api import Project
else:

    def __getattr__(name: str) -> object:
        # Late, so that the hook does not pay for it.
        if name == "Project":
            from arc.api import Project

            return Project
        raise AttributeError(f"module 'arc' has no attribute {name!r}")


__all__ = ["ArcError", "Project"]
__version__ = "0.2.0"
