"""All that a person wrote reaches the agent, though a reply to it is small."""

import json

import anyio
import pytest
from mcp import Client, StdioServerParameters
from scratch import ARC

from arc.commands.reject import reject
from arc.rules import limits

ELEVEN = [{"place": f"src/greet.py:{n}", "text": f"{n:02} {'x' * 257}"} for n in range(1, 12)]


def sent_back(repo, reason, comments):
    more = "".join(f"  - {{id: S{n}, text: {'Step ' * 20}, files: [src/greet.py]}}\n" for n in range(2, 22))
    task = repo.planned(more=more)
    repo.implement(task)
    repo.project.submit(task, blocked="Twenty steps are left")
    reject(repo.store, task, reason, channel="review", comments=comments)


@pytest.mark.parametrize(
    ("reason", "comments"),
    [("Nearly", ELEVEN), ("한" * 900, [{"place": "step S1", "text": '글\n"' * 600}, ELEVEN[0]])],
    ids=["many", "long"],
)
def test_the_tool_gives_a_long_rejection_whole_in_pages(repo, reason, comments):
    async def follow_next():
        replies = []
        async with Client(StdioServerParameters(command=ARC, args=["mcp"], cwd=repo.path)) as client:
            while not replies or replies[-1]["next"]["verb"] == "resume":
                text = (await client.call_tool("resume", {})).content[0].text
                assert len(text.encode()) <= limits.REPLY_BYTES and len(replies) < 10
                replies.append(json.loads(text)["data"])
        return [reply["rejection"] for reply in replies]

    sent_back(repo, reason, comments)
    pages, texts = anyio.run(follow_next), {}
    for comment in (comment for page in pages for comment in page["comments"]):
        place = comment["place"].removesuffix(", continued")
        texts[place] = texts.get(place, "") + comment["text"]
    assert len(pages) > 1 and "".join(page["reason"] for page in pages) == reason
    assert texts == {comment["place"]: comment["text"] for comment in comments}


def test_the_command_pages_for_an_agent_only_and_starts_over_after_the_last_page(repo, monkeypatch):
    sent_back(repo, "Nearly", ELEVEN)
    assert repo.json("resume")["data"]["rejection"]["comments"] == ELEVEN
    monkeypatch.setenv("AI_AGENT", "1")
    assert repo.project.resume()["rejection"]["comments"] == ELEVEN
    first, second, third = (repo.run("resume").stdout for _ in range(3))
    assert all(comment["text"] in first + second for comment in ELEVEN)
    assert "again for page 2" in first and third == first
