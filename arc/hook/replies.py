"""What the hook prints, in the form that each client obeys."""

import re
import sys

from arc.clients import people
from arc.hook.payloads import before_tool
from arc.model.text import printable

Reply = dict[str, object]


def deny(client: str, reason: str) -> Reply:
    from_clone = sys.argv[0].endswith("/scripts/arc")  # then the person has no `arc` on PATH
    to_person = people.ways_around(client, f'"{sys.argv[0]}"' if from_clone else "arc")
    if client == "copilot":  # it shows the person nothing but the reason
        reason += f" (For the person: {to_person})"
    decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    return {
        "decision": "block",
        "reason": reason,
        "hookSpecificOutput": {"hookEventName": before_tool(client), **decision},
        **show(client, to_person),
    }


def tell(client: str, event: str, text: str) -> Reply:
    """For the model. Codex ignores a reply that holds both forms."""
    if client == "copilot":
        return {"additionalContext": text}
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}


def show(client: str, text: str) -> Reply:
    """For the person."""
    return {"systemMessage": _verbatim(client, text)}


def stop(client: str, text: str) -> Reply:
    """For the person, in place of sending their prompt to the model."""
    return {"continue": False, "stopReason": _verbatim(client, text)}


def _verbatim(client: str, text: str) -> str:
    text = printable(text)
    if client != "gemini":
        return text
    # Gemini reads each line as Markdown, which would swallow the stars of `src/**`, and knows no code block.
    return "\n".join(
        _code_span(line) if re.search(r"[*_~<\[\\$]", line) else line for line in text.split("\n")
    )


def _code_span(line: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return f"{fence} {line} {fence}"
