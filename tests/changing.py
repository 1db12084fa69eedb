"""What the tests of arc/changes share."""

import os

from scratch import GREET

from arc.changes.work import Work
from arc.store import tasks

HELLO = GREET.replace('"hi"', '"hello"')
OTHER = "".join(f"value_{n} = {n}\n" for n in range(20))


def work_of(repo, task):
    return Work(repo.store, tasks.named(repo.store, task))


def listed(repo, task):
    """All the task's files, and those out of scope."""
    changes = work_of(repo, task).changes
    return sorted(changes.files), changes.out_of_scope


def at_the_gate(repo, task):
    """The same, as the impl gate lists them."""
    repo.project.step("S1", task=task)
    repo.project.verify(task)
    out_of_scope = repo.project.submit(task)["out_of_scope"]
    return listed(repo, task)[0], out_of_scope


def others_commit(here):
    """The same author, as it is with two machines. They change the task's file too, far from its lines."""
    here.upstream.write("theirs.py", os.urandom(4).hex())
    here.upstream.write("src/greet.py", "# theirs\n" + here.upstream.read("src/greet.py"))
    here.upstream.write("src/other.py", "# theirs\n" + here.upstream.read("src/other.py"))
    here.upstream.commit("Their work")


def others_push(here):
    others_commit(here)
    here.git("fetch")
