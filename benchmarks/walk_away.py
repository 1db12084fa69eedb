"""How many messages must a person type, after one approval in another terminal, to get a pull request?

    python benchmarks/walk_away.py [--away SECONDS] [CLIENT ...]

Each real client runs in a terminal. Its scripted model plans a feature and, once that is approved with
`--through done --then pr`, stops early twice. `--away` is how long the plan waits before the person approves it.
It needs what .ci/install-clients installs.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "tests/clients")]

from drivers import DRIVERS  # noqa: E402
from sandbox import Sandbox  # noqa: E402
from scratch import ARC, Repo  # noqa: E402
from walking_away import walk_away  # noqa: E402

CLIENTS = ROOT / ".tools/clients/node_modules/.bin"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--away", type=float, default=0)
    parser.add_argument("clients", nargs="*", default=list(DRIVERS))
    options = parser.parse_args()
    for role in ("AUTHOR", "COMMITTER"):
        os.environ |= {f"GIT_{role}_NAME": "A Person", f"GIT_{role}_EMAIL": "person@example.com"}
    print("| client | messages typed | interruptions | seconds from the approval to the model's turn |")
    print("|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "bin").mkdir()
        (folder / "bin/node").symlink_to(shutil.which("node"))
        for name in options.clients:
            box = Sandbox(folder / name, [CLIENTS, folder / "bin", "/usr/bin", "/bin"])
            try:
                client = DRIVERS[name](box)
                client.repo = Repo.create(box.project)
                walk = walk_away(client, ARC, options.away)
            finally:
                box.close()
            print(f"| {name} | {walk.typed} | {walk.decisions} | {walk.seconds_to_wake:.1f} |", flush=True)


if __name__ == "__main__":
    main()
