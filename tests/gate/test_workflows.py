"""A project's own workflows, rules and templates, and the built-in `fix`."""

import inspect
import subprocess
import sys

import pytest
from scratch import ROOT, plan_text, refused

import arc
from arc.commands.pause import pause

FIX = {"files": ["src/greet.py", "tests/check.sh"], "check": "sh tests/check.sh"}
TEST = "grep -q hello src/greet.py\n"


def test_a_design_phase_before_the_plan(repo):
    repo.write(".arc/workflows/design.yaml", (ROOT / "examples/workflows/design.yaml").read_bytes())
    repo.commit()
    view = repo.json("new", "Billing", "--workflow", "Design")["data"]
    assert view["phase"] == "design" and "interfaces" in view["guidance"]
    assert repo.denial("src/greet.py") and not repo.denial("docs/design/flow.svg")
    refused("invalid_report", repo.project.submit)

    repo.write("docs/design/flow.svg", "<svg/>")
    repo.write(view["artifacts"]["design"], "## Problem\nA\n## Interfaces\nB\n## Open questions\nC\n")
    assert repo.project.submit()["out_of_scope"] == []
    assert "docs/design/flow.svg" in repo.summary()
    view = repo.approve()
    assert view["phase"] == "plan" and "guidance" not in view
    assert repo.denial(view["artifacts"]["design"])

    repo.write(view["artifacts"]["plan"], plan_text())
    assert repo.project.submit()["out_of_scope"] == []
    repo.approve()
    repo.implement(view["id"])
    repo.project.submit()
    assert repo.approve()["status"] == "done"


def test_an_ejected_workflow_can_be_edited_without_touching_tasks_in_flight(repo):
    path = repo.json("workflow", "eject", "do")["data"]["path"]
    assert repo.json("workflow", "eject", "do")["error"]["code"] == "exists"
    repo.commit()
    earlier = repo.planned("do", check=None)
    repo.replace(path, "gate: false", "gate: true")
    assert repo.run("workflow", "show", "do").stdout.count("a person approves") == 2
    listed = repo.json("workflow", "list")["data"]["workflows"]
    assert {w["name"]: w["source"] for w in listed} == {"do": path} | dict.fromkeys(
        ["feature", "fix", "retire"], "built-in"
    )
    later = repo.planned("do", check=None, files=["src/other.py"])
    repo.write("src/greet.py", "hello\n")
    repo.write("src/other.py", "OTHER = 2\n")
    assert repo.project.submit(later)["status"] == "waiting"
    repo.git("checkout", path)
    assert repo.project.submit(earlier)["status"] == "done"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "phases:\n- name: plan\n- name: impl\n  requires: [evidnce]",
            "line 4: Unknown requirement `evidnce`. Did",
        ),
        ("phases:\n- name: plan\n  gates: no", "line 3: Unknown key `gates`. Did you mean `gate`?"),
        ("phases:\n- name: plan\n  gate: no", "line 2: The plan must end in a gate"),
        ("phases:\n- name: impl", "named `plan`"),
        ("phases:\n- name: plan\n- name: Plan", "line 3: The name `plan` is taken"),
        ("phases:\n- name: a\n  writes: steps\n- name: plan", "line 3: Only a phase after `plan`"),
        ("phases:\n- name: plan\n  template: ../../x", "line 3: `template`"),
        ("phases:\n- name: plan\n- name: impl\n  writes: [step]", "line 4: Did you mean `steps`?"),
        ("", "`phases` is missing"),
    ],
)
def test_a_bad_workflow_is_refused_with_file_and_line(repo, text, expected):
    repo.write(".arc/workflows/mine.yml", text)
    message = refused("invalid_workflow", repo.project.new, "x", workflow="mine").message
    assert message.startswith(".arc/workflows/mine.yml") and expected in message
    assert not (repo.path / ".arc/states").exists()
    listed = repo.json("workflow", "list")["data"]
    assert len(listed["workflows"]) == 4 and listed["problems"][0]["message"] == message


def test_no_workflow_ends_without_evidence(repo):
    repo.write(".arc/workflows/bare.yaml", "phases: [{name: plan}, {name: build, writes: steps, gate: no}]")
    repo.configure("checks: ['false']\n")
    repo.planned("bare", check=None)
    refused("no_evidence", repo.project.submit)


def test_a_config_that_would_be_passed_over_in_silence_is_refused(repo):
    repo.write(".arc/config.yaml", "mode: team\napprovers:\n  paln: [lead@example.com]\n")
    error = refused("invalid_config", repo.project.new, "x")
    assert "line 3: No workflow has a phase `paln`. Did you mean `plan`?" in error.message
    repo.write(".arc/config.yaml", "{}\n")
    repo.write(".arc/config.yml", "checks: [make]\n")
    assert "config.yml" in refused("invalid_config", repo.project.new, "x").message


def fixed(repo, **plan):
    task = repo.planned("fix", **FIX | plan)
    repo.write("tests/check.sh", TEST)
    repo.fails_as_expected()
    repo.project.submit()
    repo.implement(task)
    return task


@pytest.mark.parametrize("more", ["src/other.py", "tests/more.sh"])
def test_one_more_file_in_a_fix_does_not_ask_to_see_the_test_fail_again(repo, more):
    fixed(repo)
    repo.replace(repo.plan_path(), '"src/greet.py", ', f'"src/greet.py", "{more}", ')
    repo.project.submit()
    assert repo.approve()["phase"] == "impl" and not repo.denial(more)
    repo.write(more, "true\n")
    repo.project.verify()
    assert repo.project.submit()["concerns"] == [] and "C1 failed before the fix" in repo.summary()


def test_a_further_test_may_stand_beside_those_that_were_seen_to_fail(repo):
    fixed(repo)
    repo.write("tests/check.sh", "exit 0 # first\n" + TEST)
    repo.project.verify()
    assert "tests/check.sh" in refused("tests_changed", repo.project.submit).message
    repo.write("tests/check.sh", TEST + "\ngrep -q GREETING src/greet.py\n")
    repo.project.verify()
    assert repo.project.submit()["concerns"] == []


def test_a_pulled_test_is_not_a_change_to_a_fixs_tests(repo, tmp_path):
    here = repo.clone(tmp_path / "here")
    fixed(here, files=["src/greet.py", "tests/**"])
    repo.write("tests/theirs.sh", "true\n")
    repo.commit()
    here.git("pull")
    here.project.verify()
    assert here.project.submit()["status"] == "waiting"


def test_fix_sees_the_test_fail_then_pass_unchanged(repo):
    task = repo.planned("fix", **FIX)
    assert repo.denial("src/greet.py") and not repo.denial("tests/check.sh")
    repo.fails_as_expected()  # only because there is no test yet
    refused("no_failing_check", repo.project.submit)
    for useless in ("true\n", "no-such-command\n", "if then (\n"):
        repo.write("tests/check.sh", useless)
        repo.run("verify")
        refused("no_failing_check", repo.project.submit)

    repo.write("tests/check.sh", TEST)
    expected = repo.fails_as_expected()["next"]
    assert "as it should" in expected["text"] and expected["verb"] == "submit"
    assert repo.project.submit()["phase"] == "impl"
    assert not repo.denial("src/greet.py")

    repo.write("tests/check.sh", "true\n")
    repo.implement(task)
    refused("tests_changed", repo.project.submit)
    repo.write("tests/check.sh", TEST)
    repo.project.verify()
    assert repo.project.submit()["out_of_scope"] == []
    assert "C1 failed before the fix, and those tests are unchanged" in repo.summary()
    assert "added    tests/check.sh" in repo.summary()  # no person has seen it before this gate
    assert repo.approve()["status"] == "done"


def test_fix_needs_a_check_and_a_test_file(repo):
    repo.drafted("fix", check=None)
    message = refused("invalid_plan", repo.project.submit).message
    assert "needs a `check`" in message and "No step names a test file" in message


def test_the_example_config(repo):
    repo.configure((ROOT / "examples/config.yaml").read_text())
    assert "within a task" in repo.denial("src/greet.py")
    pause(repo.store)
    assert not repo.denial("src/greet.py")

    task = repo.project.new("Hello")["id"]
    assert "- No new runtime dependency: FILL(" in repo.read(repo.plan_path())
    answers = "## Principles\n- No new runtime dependency:\n- stored data stays readable: none is stored.\n"
    repo.write(repo.plan_path(), plan_text() + answers)
    message = refused("invalid_plan", repo.project.submit).message
    assert "runtime" in message and "Stored" not in message
    repo.replace(repo.plan_path(), "dependency:", "dependency: none.")
    repo.project.submit()
    assert "$ git diff --check" in repo.summary() and repo.denial("CHANGELOG.md")
    repo.approve()
    assert not repo.denial("CHANGELOG.md")

    repo.write("src/greet.py", "hello \n")
    assert "git diff --check" in refused("checks_failed", repo.project.verify).message
    repo.write("src/greet.py", "hello\n")
    repo.implement(task)
    repo.project.submit()
    assert "; accessibility)" in repo.read(repo.approve()["artifacts"]["verify"])


def test_config_as_people_save_it(repo):
    repo.write(".arc/config.yaml", "\ufeff\r\nLanguage: KO\r\nrequire_task: Yes\r\nchecks:\r\n")
    assert repo.denial("src/greet.py")
    assert "## 배경" in repo.read(repo.project.new("인증")["artifacts"]["plan"])


def test_a_mistyped_config_is_an_error_that_status_names(repo):
    repo.drafted()
    repo.write(".arc/config.yaml", "mode: solo\nprincipals: [x]\n")
    expected = "line 2: Unknown key `principals`. Did you mean `principles`?"
    assert expected in refused("invalid_config", repo.project.submit).message
    assert expected in repo.project.status()["problems"][0]["message"]
    (repo.path / ".arc/config.yaml").rename(repo.path / ".arc/config.yml")
    assert "to .arc/config.yaml" in refused("invalid_config", repo.project.submit).hint


def test_a_projects_template_replaces_the_built_in_one(repo):
    repo.write(
        ".arc/templates/do.md.j2",
        "\ufeff" + plan_text().replace("Users", "{{ title }}").replace("\n", "\r\n"),
    )
    assert "{{ x }} asked" in repo.read(repo.project.new("{{ x }}", workflow="do")["artifacts"]["plan"])
    assert "still the template's" in refused("invalid_plan", repo.project.submit).message


@pytest.mark.parametrize(
    "body",
    [
        "{{ title.__class__.__mro__ }}",
        "{{ cycler.__init__.__globals__ }}",
        "{{ heading.__globals__ }}",
        "{{ phase.sections.append(1) }}",
        "{{ 'x' * 10**10 }}",
        "{{ titel }}",
        "{% if %}",
    ],
)
def test_a_template_runs_sandboxed(repo, body):
    repo.write(".arc/templates/plan.md.j2", f"First line\n{body}")
    assert ".arc/templates/plan.md.j2, line 2" in refused("invalid_template", repo.project.new, "x").message
    assert not (repo.path / ".arc/states").exists()


def test_a_template_cannot_read_the_projects_files(repo):
    repo.write(".arc/templates/plan.md.j2", "{% include '../../README.md' %}")
    refused("invalid_template", repo.project.new, "x")


def test_the_python_api_has_anyones_verbs_and_none_of_a_persons():
    public = {name for name, _ in inspect.getmembers(arc.Project) if not name.startswith("_")}
    verbs = {"new", "status", "resume", "show", "step", "verify", "submit", "reopen", "log", "check"}
    assert public == {"root", *verbs} and arc.__all__ == ["ArcError", "Project"]


def test_the_api_and_the_command_give_the_same_data(repo):
    repo.planned()
    assert repo.json("resume")["data"] == repo.project.resume()


def test_importing_arc_is_cheap():
    code = "import arc, sys; print(*sorted(m for m in sys.modules if m.startswith(('arc', 'pydantic'))))"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert loaded == ["arc", "arc.rules", "arc.rules.errors"]
