"""A project's .arc/ folder."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, cast

from arc.formats.state import flaw_in
from arc.model import limits
from arc.model.errors import ArcError
from arc.model.records import STATE_VERSION, State
from arc.model.text import slug_of
from arc.storage.checkout import rescue_root, tree_around
from arc.storage.files import Files, as_text, git_top, upward

STATES = ".arc/states"
STATE_SUFFIX = ".state.json"
INDEX = ".arc/index.json"
LOCAL = ".arc/local"
ATTRIBUTES = ".arc/.gitattributes"
_GENERATED = "/states/*.json linguist-generated=true gitlab-generated\n"
TAKEN = f"{LOCAL}/taken.json"
# It ignores itself, so git leaves it in place on a branch that has no .arc/.
_IGNORE = "# This checkout's own files.\n/.gitignore\n/index.json\n/local/\n"
_ROOM_TO_CLOSE = 64 * 1024


def state_path(task_id: str) -> str:
    return f"{STATES}/{task_id}{STATE_SUFFIX}"


def start_path(task_id: str) -> str:
    return f"{LOCAL}/start/{task_id}.json"


def is_task_id(text: str) -> bool:
    return len(text) < 100 and text.replace("-", "").replace("_", "").isalnum()


def damaged(task_id: str, cause: str) -> ArcError:
    path = state_path(task_id)
    hint = f"Arc leaves it as it is. A person can restore it (`git restore {path}`), or move it away."
    return ArcError("damaged_state", f"{path} cannot be read: {cause}.", hint)


def parse_state(task_id: str, content: bytes) -> State:
    """A state in the present format, whichever it was stored in."""
    if len(content) > limits.STATE_BYTES:
        raise damaged(task_id, f"it is larger than {limits.STATE_BYTES // 2**20} MB")
    text = as_text(content, state_path(task_id))
    try:
        state = json.loads(text)
    except (ValueError, RecursionError) as error:
        if text.startswith("<<<<<<<") or "\n<<<<<<<" in text:
            message = f"{state_path(task_id)} has merge conflict markers."
            raise ArcError("conflicted_state", message, "Run `arc resolve` to keep both histories.") from None
        raise damaged(task_id, f"it is not JSON ({error})" if text.strip() else "it is empty") from None
    if not isinstance(state, dict):
        raise damaged(task_id, "it is not a JSON object")
    version = state.get("version", 1)
    if isinstance(version, int | float) and version > STATE_VERSION:
        message = f"{state_path(task_id)} has format version {version}, newer than this Arc reads."
        raise ArcError("newer_state", message, "Upgrade Arc.")
    if version == 1:
        state = _from_first_format(state)
    elif version == 2:  # its events stay as they are, since signatures and later events name them
        state["version"] = STATE_VERSION
    elif version != STATE_VERSION:
        raise damaged(task_id, "its `version` is not one that Arc knows")
    if flaw := flaw_in(state):
        raise damaged(task_id, flaw)
    if state["id"] != task_id or not is_task_id(task_id):
        raise damaged(task_id, "its `id` is not the plain word in its name")
    for path in state["artifacts"].values():
        folder, _, name = path.rpartition("/")
        plain = name.endswith(".md") and name.isprintable() and not set(name) & set("\\:")
        if folder not in (".arc/plans", ".arc/reports") or not plain:
            raise damaged(task_id, f"the artifact {path[:200]} is outside .arc/plans and .arc/reports")
    return cast(State, state)


def _from_first_format(old: dict[str, Any]) -> dict[str, Any]:
    from arc.storage.workflows import built_in

    state = {"version": 1, "slug": slug_of(str(old.get("title"))), "workflow": "feature", **old}
    state.setdefault("definition", built_in("feature"))
    state.setdefault("kept", {})
    return state | {"version": STATE_VERSION}


def dump(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def dump_state(state: State) -> str:
    """One line to a field, an event or a kept value, so that a pull request stays readable."""

    def line(value: object) -> str:
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))

    fields = {name: line(value) for name, value in state.items() if name not in ("history", "kept")}
    fields["history"] = "[\n" + ",\n".join(f"  {line(event)}" for event in state["history"]) + "\n ]"
    fields["kept"] = "{\n" + ",\n".join(f"  {line(k)}: {line(v)}" for k, v in state["kept"].items()) + "\n }"
    return "{\n" + ",\n".join(f" {line(name)}: {text}" for name, text in fields.items()) + "\n}\n"


class Store(Files):
    @classmethod
    def find(cls, start: str) -> "Store":
        """The nearest project upward; else the top of the work tree; else `start`.

        A submodule or a nested repository belongs to the project around it, unless that is the home folder.
        A linked worktree has a store of its own.
        """
        start = os.path.realpath(start)
        top, has_left = git_top(start), False
        for folder in upward(start):
            if has_left and folder == os.path.realpath(os.path.expanduser("~")):
                break
            if cls(folder).exists:
                return cls(folder)
            if tree_around(folder):
                break
            has_left = has_left or folder == top
        return cls(top or start)

    @property
    def exists(self) -> bool:
        """Also when git has removed .arc/ while a task was taken up."""
        if os.path.isdir(os.path.join(self.root, ".arc")):
            return True
        rescue = rescue_root(self.root)
        return rescue is not None and os.path.isfile(os.path.join(rescue, TAKEN))

    def task_ids(self) -> list[str]:
        names = self.names(STATES)
        return sorted(n.removesuffix(STATE_SUFFIX) for n in names if n.endswith(STATE_SUFFIX) and n[0] != ".")

    def read_state(self, task_id: str) -> State | None:
        content = self.read(state_path(task_id), limits.STATE_BYTES)
        return None if content is None else parse_state(task_id, content)

    def write_state(self, state: State, *, closing: bool = False) -> None:
        """Never one that could not be read again. An open task stops short of the limit, so it can be closed."""
        path, text = state_path(state["id"]), dump_state(state)
        if flaw := flaw_in(state):
            raise ArcError(
                "write_failed", f"Cannot write {path}: {flaw}.", "The file is as it was. Report this."
            )
        if len(text.encode(errors="backslashreplace")) > limits.STATE_BYTES - (
            0 if closing else _ROOM_TO_CLOSE
        ):
            message = f"{path} would reach its limit of {limits.STATE_BYTES // 2**20} MB."
            hint = "If generated files fill it, git-ignore them. Else a person can drop the task; then start anew."
            raise ArcError("too_large", message, hint)
        self.save(path, text)
        with suppress(ArcError):
            # No sooner: while it is untracked, it stands in the way of a pull that brings one.
            if closing and self.read(ATTRIBUTES, 0) is None:
                self.save(ATTRIBUTES, _GENERATED, durable=False)

    def save(self, path: str, text: str, *, durable: bool = True) -> None:
        self._ignore_own_files()
        self.write(path, text, via=LOCAL, durable=durable)

    def read_own(self, path: str) -> dict[str, Any]:
        """A per-checkout JSON file. One that is missing or damaged reads as empty."""
        try:
            value = json.loads(self.read(path, limits.STATE_BYTES) or b"{}")
        except (ValueError, RecursionError, ArcError):
            return {}
        return value if isinstance(value, dict) else {}

    def cache(self, path: str, text: str) -> bool:
        """Save what can be rebuilt. A read-only checkout or a full disk only makes the next reader slower."""
        try:
            self.save(path, text, durable=False)
        except ArcError:
            return False
        return True

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Held by a writer from its read to its write. Readers need none, as files are replaced whole."""
        from filelock import FileLock, Timeout

        path = f"{LOCAL}/lock"
        self._ignore_own_files()
        lock = FileLock(self.locate_own(path))
        try:
            lock.acquire(timeout=limits.LOCK_SECONDS, poll_interval=0.02)
        except Timeout:
            message = f"Another Arc process has held {path} for {limits.LOCK_SECONDS} seconds."
            raise ArcError(
                "locked", message, "If it is suspended, resume or end it. Then try again."
            ) from None
        except OSError as error:
            message = f"Cannot lock {path}: {error.strerror}."
            raise ArcError("write_failed", message, "Free some space or mend the permissions.") from None
        try:
            yield
        finally:
            lock.release()

    def _ignore_own_files(self) -> None:
        if not os.path.exists(self.locate(".arc/.gitignore")):
            self.write(".arc/.gitignore", _IGNORE, via=LOCAL)
