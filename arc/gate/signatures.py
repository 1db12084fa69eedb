"""SSH signatures, made with the key in git's `arc.signingkey`, or else the one that git signs with."""

import os
import re
import subprocess
from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory

from arc.changes.git import Git
from arc.model.errors import ArcError

_NAMESPACE = "arc"  # so that a signature made for git, or anything else, is never one of an approval
_SECONDS_TO_SIGN = 120
_NAME_A_KEY = "`git config --global arc.signingkey ~/.ssh/id_ed25519_arc.pub`"


def sign(root: str, message: str, *, may_use_terminal: bool) -> str:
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


def signers(allowed: str, message: str, signature: str, also: Collection[str]) -> list[str]:
    """The names in `allowed`, an allowed_signers text, under which this verifies. `also` are tried too."""
    with TemporaryDirectory() as folder:
        Path(folder, "allowed").write_bytes(allowed.encode())
        Path(folder, "signature").write_bytes(signature.encode(errors="replace"))
        files = ("-f", f"{folder}/allowed", "-s", f"{folder}/signature")
        listed = (_keygen("find-principals", *files) or "").splitlines()
        names = [name for name in dict.fromkeys([*listed, *also]) if name and name.isprintable()]
        return [n for n in names if _keygen("verify", *files, "-n", _NAMESPACE, "-I", n, stdin=message)]


def signer_for_other_uses(allowed: str, message: str, signature: str) -> str | None:
    """Whose signature it would be, if their line did not limit the key to other namespaces."""
    unlimited = re.sub(r'(?i)namespaces="[^"]*"', f'namespaces="{_NAMESPACE}"', allowed)
    return next(iter(signers(unlimited, message, signature, ())), None)


def _keygen(*arguments: str, stdin: str = "") -> str | None:
    try:
        done = subprocess.run(["ssh-keygen", "-Y", *arguments], input=stdin.encode(), capture_output=True)
    except OSError as error:
        message = f"Cannot run ssh-keygen: {error.strerror}."
        raise ArcError("no_ssh_keygen", message, "Install OpenSSH 8.2 or later.") from None
    return None if done.returncode else done.stdout.decode(errors="replace")
