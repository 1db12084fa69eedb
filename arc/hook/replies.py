"""What the hook prints, in the form that each client obeys."""

import sys

from arc.clients import named, people
from arc.model.text import printable

Reply = dict[str, object]


def deny(client: str, reason: str) -> Reply:
    from_clone = sys.argv[0].endswith("/scripts/arc")  # then the person has no `arc` on PATH
    to_person = people.ways_around(client, f'"{sys.argv[0]}"' if from_clone else "arc")
    return named(client).denial(reason, printable(to_person))


def tell(client: str, event: str, text: str) -> Reply:
    """For the model."""
    return named(client).context(event, text)


def show(client: str, text: str) -> Reply:
    """For the person."""
    return {"systemMessage": named(client).verbatim(printable(text))}


def stop(client: str, text: str) -> Reply:
    """For the person, in place of sending their prompt to the model."""
    return {"continue": False, "stopReason": named(client).verbatim(printable(text))}
