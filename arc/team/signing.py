"""Team mode: signing an approval with an SSH key, and asking who signed one."""

import os
import subprocess
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from arc.changes.git import Git
from arc.rules import limits
from arc.rules.errors import ArcError
from arc.rules.shapes import PLAN, SIGNERS_PATH, Approval, Config
from arc.rules.task import Task
from arc.rules.text import folded, some
from arc.store import Store, tasks
from arc.store.settings import load_config
from arc.store.state import is_task_id

_NAMESPACE = "arc"  # so that a signature made for git, or anything else, is never one of an approval
_SECONDS_TO_SIGN = 120
_NAME_A_KEY = "`git config --global arc.signingkey ~/.ssh/id_ed25519_arc.pub`"


def sign(store: Store, task: Task, approval: Approval) -> None:
    """In team mode, add the person's signature. One that `arc check` would turn down is refused now."""
    settings = load_config(store)
    if settings["mode"] != "team":
        return
    at_terminal = approval["channel"] in ("terminal", "review")
    approval["signature"] = ssh_sign(store.root, approval["id"], may_use_terminal=at_terminal)
    try:
        signer(store, settings, task, approval, amended_by(store, task))
    except ArcError as error:
        message = error.message.replace(" is by ", " would be by ")
        raise ArcError(error.code, message, f"Nothing was approved. {error.hint}") from None


def signer(files: Store, settings: Config, task: Task, approval: Approval, amended: Sequence[Task]) -> str:
    """The person who gave this approval. It is refused unless they could."""
    what = f"The {approval['phase']} approval of task {task.id}"
    if "signature" not in approval:
        raise ArcError("unsigned", f"{what} is not signed.", "Have it approved in team mode.")
    author = task.beginning["by"].rpartition("<")[2].rstrip(">") if task.beginning else ""
    # A follow-up's gate stands for every gate of the tasks that it amends.
    phases = [*_phases_decided(task, approval), *(phase for earlier in amended for phase in earlier.phases)]
    limited = _approvers_of(settings, phases)
    allowed_signers = files.read_text(SIGNERS_PATH, limits.ARTIFACT_BYTES) or ""
    candidates = [author, *(name for names in limited.values() for name in names)]
    names = _signers(allowed_signers, approval["id"], approval["signature"], candidates)
    if not names:
        message = f"{what} has no valid signature by a key in {SIGNERS_PATH}."
        hint = 'List the key there on the base first. A line that has namespaces needs namespaces="git,arc".'
        raise ArcError("bad_signature", message, hint)
    for phase, allowed in limited.items():
        if set(map(folded, allowed)).isdisjoint(map(folded, names)):
            deed = "approve" if phase == approval["phase"] or amended else "grant"
            message = f"{what} is by {names[0]}, who may not {deed} {phase}."
            hint = f"It must come from one of: {some(allowed) or 'nobody'}."
            if deed == "grant":
                hint += " Or its --through must name a phase, and leave that gate out."
            raise ArcError("wrong_approver", message, hint)
    if not settings["author_may_approve"] and folded(author) in map(folded, names):
        message = f"{what} is by {names[0]}, who started the task."
        raise ArcError("own_approval", message, "It must come from another person.")
    return names[0]


def amended_by(store: Store, task: Task) -> list[Task]:
    """The task that this one follows up, the one which that follows up, and so on, as far as they can be read."""
    found: dict[str, Task] = {}
    with suppress(ArcError):
        while task.amends and task.amends not in found and is_task_id(task.amends):
            earlier = tasks.read(store, task.amends)
            if earlier is None:
                break
            found[task.amends] = earlier
            task = earlier
    return list(found.values())


def has_one_approver(settings: Config, amended: Sequence[Task]) -> bool:
    """May any one person approve every gate of these tasks, as a follow-up's gate asks?"""
    limited = _approvers_of(settings, [phase for task in amended for phase in task.phases])
    if settings["mode"] != "team" or not limited:
        return True
    return bool(set.intersection(*(set(map(folded, names)) for names in limited.values())))


def _approvers_of(settings: Config, phases: Sequence[str]) -> dict[str, list[str]]:
    approvers = {folded(phase): names for phase, names in settings["approvers"].items()}
    return {phase: approvers[phase] for phase in phases if phase in approvers}


def _phases_decided(task: Task, approval: Approval) -> list[str]:
    """Only someone who may approve a gate may let it pass unseen."""
    own, phases = approval["phase"], list(task.phases)
    last = approval.get("through", own)
    if last not in phases:  # `done`, which also covers follow-ups, and those redo any phase but the plan
        return [own, *(phase for phase in phases if phase != PLAN)]
    return [own, *phases[task.position(own) : task.position(last) + 1]]


def ssh_sign(root: str, message: str, *, may_use_terminal: bool) -> str:
    git = Git.find(root)
    own_key, git_key, program = (
        git.text("config", "--path", name, check=False) if git else ""
        for name in ("arc.signingkey", "user.signingkey", "gpg.ssh.program")
    )
    key = own_key or git_key
    if not key:
        message = "In team mode an approval is signed, and Arc has no key."
        raise ArcError("no_signing_key", message, f"Name your SSH key: {_NAME_A_KEY}.")
    with TemporaryDirectory() as folder:
        Path(folder, "approval").write_text(message)
        key_path = os.path.join(root, key)
        if key.startswith(("key::", "ssh-")):  # the public key itself, whose other half is in an agent
            Path(key_path := f"{folder}/key.pub").write_text(key.removeprefix("key::"), "utf-8")
        command = [program or "ssh-keygen", "-Y", "sign", "-n", _NAMESPACE, "-f", key_path]
        try:
            # Inside an agent client the terminal and standard input are the client's, and no place for a prompt.
            done = subprocess.run(
                [*command, f"{folder}/approval"],
                stdin=None if may_use_terminal else subprocess.DEVNULL,
                start_new_session=not may_use_terminal,
                capture_output=True,
                timeout=_SECONDS_TO_SIGN,
            )
            if done.returncode == 0:
                return Path(folder, "approval.sig").read_text()
            cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        except (OSError, subprocess.TimeoutExpired) as error:
            cause = str(error)
    message = f"The approval could not be signed with {'arc' if own_key else 'user'}.signingkey: {cause}"
    hint = (
        "Nothing was approved. If the key has a passphrase, run `arc approve` in a terminal."
        f" If it is no SSH key, name one: {_NAME_A_KEY}."
    )
    raise ArcError("signing_failed", message, hint)


def _signers(allowed: str, message: str, signature: str, also: Collection[str]) -> list[str]:
    """The names in `allowed`, an allowed_signers text, under which this verifies. `also` are tried too."""
    with TemporaryDirectory() as folder:
        Path(folder, "allowed").write_bytes(allowed.encode())
        Path(folder, "signature").write_bytes(signature.encode(errors="replace"))
        files = ("-f", f"{folder}/allowed", "-s", f"{folder}/signature")
        listed = (_keygen("find-principals", *files) or "").splitlines()
        names = [name for name in dict.fromkeys([*listed, *also]) if name and name.isprintable()]
        return [n for n in names if _keygen("verify", *files, "-n", _NAMESPACE, "-I", n, stdin=message)]


def _keygen(*arguments: str, stdin: str = "") -> str | None:
    try:
        done = subprocess.run(["ssh-keygen", "-Y", *arguments], input=stdin.encode(), capture_output=True)
    except OSError as error:
        message = f"Cannot run ssh-keygen: {error.strerror}."
        raise ArcError("no_ssh_keygen", message, "Install OpenSSH 8.2 or later.") from None
    return None if done.returncode else done.stdout.decode(errors="replace")
