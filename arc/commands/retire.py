"""`retire`: a person ends a promise, or gives it a new check. It is a task with only a plan, approved as any other."""

from typing import Annotated

import typer
import yaml

from arc.checks import lint
from arc.commands import project_store, reply, say
from arc.commands.approve import approve
from arc.commands.arguments import YES, ask, persons_channel, screen
from arc.commands.new import new
from arc.commands.submit import submit
from arc.commands.view import TaskView, task_lines
from arc.history.promises import Promises, is_among
from arc.rules.errors import ArcError
from arc.rules.shapes import Channel, Promise
from arc.rules.text import checked_reason
from arc.store import Store


def command(
    promise: Annotated[str, typer.Argument(metavar="PROMISE", help="As `arc promises` names it.")],
    reason: Annotated[str, typer.Option("-m", "--message", metavar="WHY", help="Kept in the record.")],
    check: Annotated[str | None, typer.Option(metavar="COMMAND", help="It lives on with this check.")] = None,
) -> None:
    """End a promise, or give it a new check.

    Example: arc retire a1b2c3d4.C1 -m "The test moved" --check "pytest tests/unit/test_auth.py"
    """
    store, reason = project_store(), checked_reason(reason)
    channel = persons_channel(store, "retire")
    found = [one.promise for one in Promises(store).on() if is_among(one.promise, [promise])]
    if len(found) != 1:
        raise ArcError(
            "usage", f"`{promise}` does not name one promise.", "`arc promises` lists them, as TASK.C1."
        )
    if check is not None and (
        problem := lint.misjudged(check, store.root) if check.strip() else "It is empty."
    ):
        raise ArcError("usage", f"That check cannot be used. {problem}", "Give another with --check.")
    if channel == "terminal":
        say([f"{found[0]['name']} {found[0]['text']}", ("quiet", f"   $ {found[0]['check']}")], screen())
        if ask(f"{'Give it the new check' if check else 'End this promise'}? [y/N]").lower() not in YES:
            raise ArcError("declined", "Nothing changed.", "`arc promises` lists the promises.")
    reply(retire(store, found[0], reason, check, channel), task_lines)


def retire(store: Store, promise: Promise, reason: str, check: str | None, channel: Channel) -> TaskView:
    task = new(store, f"{'Repoint' if check else 'Retire'} {promise['name']}", "retire", None)
    entry = {"promise": promise["name"], "why": reason} | ({"check": check} if check else {})
    frontmatter = yaml.safe_dump(
        {"docs": [], "retires": [entry]}, allow_unicode=True, default_style='"', sort_keys=False
    )
    store.save(task["artifacts"]["plan"], f"---\n{frontmatter}---\n# {task['title']}\n")
    digest = submit(store, task["id"], None)["digest"]
    try:
        return approve(store, task["id"], channel=channel, digest=digest)
    except ArcError as error:  # as in a team whose plans need another approver
        hint = (
            f"{error.hint} It waits as task {task['id']}: commit .arc/ for `arc approve`, or `arc drop` it."
        )
        raise ArcError(error.code, error.message, hint) from None
