"""Kill a process that is trying a break: python benchmarks/break_kills.py [--kills N] [--seed S]

A forked process tries a break, and SIGKILL ends it after a random number of calls and returns. Half of the
time the user then edits the file, and half of the time the first recovery is killed too. After one more
recovery the file must be as the user left it, without the break. Exits 1 at the first loss.
"""

import os
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from random import Random

from kills import die_after, main

from arc.checks import break_in_place, breaks
from arc.rules.shapes import Break, Result
from arc.store import Store

CART = b"def total(a, b):\r\n    return a + b\r\n\r\n"
SLIP: Break = {"file": "cart.py", "old": "a + b", "new": "a - b"}
FAILED: Result = {"ids": [], "command": "false", "exit": 1, "seconds": 0, "output": ""}
MODE = 0o750


def calls_in(action: Callable[[], object]) -> int:
    calls: list[None] = []
    sys.setprofile(lambda *_: calls.append(None))
    action()
    sys.setprofile(None)
    return len(calls)


def killed_after(calls: int, action: Callable[[], object]) -> bool:
    """False if the action was over by then."""
    child = os.fork()
    if child == 0:
        try:
            die_after(calls)
            action()
            os._exit(0)
        except BaseException:
            sys.setprofile(None)
            traceback.print_exc()
            os._exit(1)
    exit_code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if exit_code not in (0, -signal.SIGKILL):
        sys.exit("LOST: a command failed")
    return exit_code != 0


def run(folder: Path, kills: int, seed: int) -> int:
    breaks.wait_for_next_second = lambda: None  # nothing is built here, so no time need pass
    vars(breaks)["_standby"] = nullcontext  # it dies too, as when the power fails
    store, cart, random = Store(str(folder)), folder / "cart.py", Random(seed)
    cart.write_bytes(CART)
    cart.chmod(MODE)

    def attempt() -> None:
        breaks.attempt(store, SLIP, lambda: FAILED)

    attempt()  # so that the count leaves out imports
    calls = calls_in(attempt)
    done = left_broken = recoveries_killed = 0
    while done < kills:
        expected = CART
        cart.write_bytes(CART)
        done += killed_after(random.randint(1, calls), attempt)
        left_broken += cart.read_bytes() != CART
        if random.random() < 0.5:
            edit = f"# edit {done}\r\n".encode()
            cart.write_bytes(cart.read_bytes() + edit)
            expected += edit
        if random.random() < 0.5:
            recoveries_killed += killed_after(random.randint(1, calls // 2), lambda: breaks.recover(store))
        breaks.recover(store)
        if cart.read_bytes() != expected or cart.stat().st_mode & 0o777 != MODE or break_in_place(store):
            print(f"LOST at kill {done}: {cart.read_bytes()!r}")
            return 1
    if not left_broken:
        print("No kill came while the break was in place. Ask for more kills.")
        return 1
    print(f"{kills} kills, {left_broken} with the break in place; {recoveries_killed} recoveries killed too.")
    print("Every file came back, nothing lost.")
    return 0


if __name__ == "__main__":
    sys.exit(main(run, __doc__))
