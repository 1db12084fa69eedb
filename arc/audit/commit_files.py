"""A project's files as one commit has them. Nothing is checked out."""

from functools import cached_property

from arc.changes import gitlinks
from arc.changes.git import Git
from arc.model.errors import ArcError
from arc.storage.store import Store


class Snapshot(Store):
    """For reading only."""

    def __init__(self, git: Git, commit: str) -> None:
        super().__init__(git.root)
        self.git = git
        self.commit = commit

    @cached_property
    def contents(self) -> dict[str, str]:
        return gitlinks.files_at(self.git, self.commit)

    def names(self, folder: str) -> list[str]:
        inside = (path.removeprefix(f"{folder}/") for path in self.contents if path.startswith(f"{folder}/"))
        return sorted({path.partition("/")[0] for path in inside})

    def read(self, path: str, limit: int) -> bytes | None:
        if path not in self.contents:
            return None
        blob = self.contents[path][7:]
        content = self.git.blobs([blob], limit).get(blob)
        if content is None:
            message = (
                f"{path} in commit {self.commit[:8]} is larger than {limit // 1024:,} KB, or not fetched."
            )
            raise ArcError("too_large", message, "Shorten it, or fetch the commit with its files.")
        return content
