"""`pause`: a person works without Arc for a while."""

from arc.commands import project_store, reply
from arc.commands.arguments import persons_channel
from arc.store import Store
from arc.store.editing import set_down


def command() -> None:
    """Work without Arc for a while: set down every task of this checkout.

    Example: arc pause
    """
    store = project_store()
    persons_channel(store, "pause")
    said = "Paused: Arc guards no edit here. `arc resume` takes a task up again."
    reply({"paused": pause(store)}, lambda _: [said])


def pause(store: Store) -> list[str]:
    """Set down every task of this checkout, even one that cannot be read. Returns their ids."""
    return set_down(store)
