"""Does a check that outlasts a client's limit for one tool call work in that client?

    python benchmarks/long_check.py [--seconds 1200] [CLIENT ...]

Each real client runs headless with its own default limits, beside the others. Its scripted model calls `verify`
for as long as the answer is `checks_running`. The check only sleeps. It needs what .ci/install-clients installs.
`codex-code` is Codex with a model in code mode, which sets the wait that the tool's description names.
"""

import argparse
import os
import re
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

ROOT = Path(__file__).parent.parent
sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "tests/clients")]

import sandbox  # noqa: E402
from drivers import DRIVERS  # noqa: E402
from scratch import ARC, Repo  # noqa: E402

CLIENTS = ROOT / ".tools/clients/node_modules/.bin"
UNATTENDED = '\n[plugins."arc@arc-workflow".mcp_servers.arc.tools.verify]\napproval_mode = "approve"\n'


def measure(name: str, seconds: int, folder: Path) -> tuple[bool, str]:
    box = sandbox.Sandbox(folder / name, [CLIENTS, folder / "bin", "/usr/bin", "/bin"])
    try:
        client, repo, starts = (
            DRIVERS[name.removesuffix("-code")](box),
            Repo.create(box.project),
            box.folder / "starts",
        )
        box.run(ARC, "install", client.name)
        if client.name == "codex":
            client.save(client.settings, (box.home / client.settings).read_text() + UNATTENDED)
        task = repo.planned(check=f"echo started >> {starts}; sleep {seconds}")
        turns, verify = [], client.arc("verify")
        if name == "codex-code":
            client.use_code_mode()
            client.model.play(client.wait_asked_for())
            client.headless("look it up")
            verify = client.in_a_script(
                verify, re.search(r"yield_time_ms to (\d+)", client.model.results[0])[1]
            )

        def verify_until_answered():
            turns.append(time.monotonic())
            if client.model.results and "checks_running" not in client.model.results[-1]:
                return None
            client.model.steps.append(verify_until_answered)
            return verify

        client.model.play(verify_until_answered)
        client.headless("verify it")
        replies = client.model.results
        results = [result for event in repo.events(task) for result in event.get("results", [])]
        runs = len(starts.read_text().splitlines()) if starts.exists() else 0
        worked = '"passed":true' in replies[-1] and runs == 1 and [r["exit"] for r in results] == [0]
        waits = ", ".join(f"{later - earlier:.0f}" for earlier, later in pairwise(turns))
        verdict = "passed" if worked else f"FAILED: {replies[-1]}"
        return worked, f"{name:10} {runs} run, {len(replies)} calls ({waits} s): {verdict}"
    finally:
        box.close()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("clients", nargs="*", default=[*DRIVERS, "codex-code"])
    parser.add_argument("--seconds", type=int, default=1200)
    options = parser.parse_args()
    sandbox.PATIENCE_SECONDS += options.seconds
    for role in ("AUTHOR", "COMMITTER"):
        os.environ |= {f"GIT_{role}_NAME": "Developer", f"GIT_{role}_EMAIL": "developer@example.com"}
    os.environ["GIT_CONFIG_GLOBAL"] = os.devnull

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(len(options.clients)) as pool:
        folder = Path(scratch)
        (folder / "bin").mkdir()
        (folder / "bin/node").symlink_to(shutil.which("node"))
        futures, outcomes = [], []
        for name in options.clients:
            futures.append(pool.submit(measure, name, options.seconds, folder))
            # One at a time, as a client drops a server that a busy machine is slow to start.
            while not futures[-1].done() and not (folder / name / "starts").exists():
                time.sleep(1)
        for future in futures:
            worked, line = future.result()
            print(line, flush=True)
            outcomes.append(worked)
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
