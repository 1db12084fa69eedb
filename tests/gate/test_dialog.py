"""The two lines that lead a dialog which may show no more."""

from scratch import CHECK, REPORT, plan_text

from arc.commands.approve import at_gate
from arc.gate.report import report_at
from arc.gate.wording import headline


def submitted(repo):
    repo.project.submit()
    return headline(report_at(at_gate(repo.store, None)))


def test_a_plan_gives_its_files_and_checks_and_an_amendment_what_it_adds(repo):
    repo.drafted()
    assert submitted(repo) == ["May change: src/greet.py", f"$ {CHECK}"]
    repo.approve()
    repo.write(repo.plan_path(), plan_text(["src/greet.py", "b.py"], check="true\nfalse"))
    assert submitted(repo) == ["May now also change: b.py", "$ true ⏎ false"]


def test_what_is_wrong_comes_first(repo):
    task = repo.implemented()
    repo.write(repo.view()["artifacts"]["verify"], REPORT.replace("met: true", "met: false"))
    repo.write("stray.py", "")
    repo.project.verify(task)
    files, checks = submitted(repo)
    assert files.startswith("2 CONCERNS: NOT MET, OUT OF SCOPE. ") and "stray.py" in files
    assert checks == "Checks passed: 1 of 1"
