"""What Arc costs a model, in bytes: python benchmarks/context.py

It takes a feature with two criteria and three steps through the real MCP server, making every call that the
skills ask for, and counts the text that the model is given. Exits 1 if a figure is over its budget.
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml
from mcp import Client, StdioServerParameters
from mcp_types import ElicitResult

from arc.store import BUNDLE

BUDGETS = {"always on": 600, "tools/list": 2_800, "planning": 4_500, "a whole feature": 17_000}
PYTHON = Path(sys.executable).name
PLAN = f"""---
criteria:
  - id: C1
    text: A client past 100 requests a minute gets 429
    check: {PYTHON} tests/test_limits.py
  - id: C2
    text: The reply says when to try again
steps:
  - id: S1
    text: Count each client's requests in a sliding window
    files: [src/limits.py]
    covers: [C1]
  - id: S2
    text: Refuse in the middleware, with Retry-After
    files: [src/middleware.py]
    covers: [C1, C2]
    needs: [S1]
  - id: S3
    text: Test the limit and the header
    files: [tests/test_limits.py]
    covers: [C1, C2]
---
""" + "".join(f"## {name}\nText.\n" for name in ("Context", "Requirements", "Approaches", "Risks"))
CODE = {
    "src/limits.py": "LIMIT = 100\n",
    "src/middleware.py": "pass\n",
    "tests/test_limits.py": "exec(open('src/limits.py').read())\nassert LIMIT == 100\n",
}
REPORT = """---
verdicts:
  - {id: C1, met: true, why: Tested., break: {file: src/limits.py, old: "100", new: "1000"}}
  - {id: C2, met: true, why: Read.}
---
## Findings
None.
"""


def size(text):
    return len(text.encode())


def parts(path):
    _, frontmatter, body = path.read_text("utf-8").split("---\n", 2)
    return yaml.safe_load(frontmatter), body


async def through_a_feature(folder):
    """The bytes of the tool list, and of the templates and replies in each phase."""
    spent = dict.fromkeys(("plan", "impl", "verify", "docs"), 0)
    answers = iter(["Not now", "Approve"] * 4)

    async def person(context, question):
        return ElicitResult(action="accept", content={"decision": next(answers)})

    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "arc", "mcp"], cwd=folder, env=environment
    )
    async with Client(server, elicitation_callback=person) as client:

        async def call(phase, tool, **arguments):
            result = await client.call_tool(tool, arguments)
            spent[phase] += size(result.content[0].text)
            return result.structured_content.get("data")

        def fill(phase, view, text):
            path = folder / view["artifacts"][phase]
            spent[phase] += size(path.read_text("utf-8"))
            path.write_text(text, "utf-8")

        async def gate(phase):
            # The model is told to wait, and the person approves by another way, which it does not see.
            assert (await call(phase, "submit"))["status"] == "waiting"
            await client.call_tool("submit", {})

        await call("plan", "log", file="src/middleware.py")
        fill("plan", await call("plan", "new", title="Rate limiting", request="Add rate limiting"), PLAN)
        await gate("plan")

        await call("impl", "resume")
        await call("impl", "verify")
        for path, text in CODE.items():
            (folder / path).parent.mkdir(exist_ok=True)
            (folder / path).write_text(text)
        await call("impl", "step", steps=["S1", "S3"])
        await call("impl", "step", steps=["S2"])
        await call("impl", "verify")
        await gate("impl")

        view = await call("verify", "resume")
        fill("verify", view, REPORT)
        assert (await call("verify", "verify", needed=True))["breaks"] == [{"id": "C1", "caught": True}]
        await gate("verify")

        await call("docs", "resume")
        await gate("docs")

        listed = (await client.list_tools()).model_dump(mode="json", by_alias=True, exclude_none=True)
        return size(json.dumps(listed, separators=(",", ":"))), spent


def measure():
    skills = {path.parent.name: parts(path) for path in Path(BUNDLE).glob("skills/*/SKILL.md")}
    agents = [parts(path) for path in Path(BUNDLE).glob("agents/*.md")]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "init", "--quiet", folder], check=True)
        tools, spent = asyncio.run(through_a_feature(Path(folder)))
    phases = {phase: size(skills[phase][1]) + replies for phase, replies in spent.items()}
    return {
        "always on": sum(size(head["name"] + head["description"]) for head, _ in [*skills.values(), *agents]),
        "tools/list": tools,
        "planning": phases["plan"],
        "a whole feature": sum(phases.values()) + sum(size(body) for _, body in agents),
    }


if __name__ == "__main__":
    measured = measure()
    for name, budget in BUDGETS.items():
        print(f"{name:16} {measured[name]:6,} bytes of {budget:6,}")
    sys.exit(any(measured[name] > budget for name, budget in BUDGETS.items()))
