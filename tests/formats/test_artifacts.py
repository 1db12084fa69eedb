"""Plans and reports as people and models really write them."""

import unicodedata

import pytest
from scratch import REPORT, SECTIONS, plan_text, refused

from arc.formats.paths import clean_pattern
from arc.rules.scope import Scope, overlap

PLAN = plan_text()
KOREAN = (
    PLAN.replace("Context", "배경").replace("Requirements", "요구 사항").replace("Approaches", "접근 방법")
)
SAME_PLAN = {
    "crlf": PLAN.replace("\n", "\r\n"),
    "cr": PLAN.replace("\n", "\r"),
    "bom": "\ufeff" + PLAN,
    "blank lines": "\n\n" + PLAN.replace("\n", "\n\n"),
    "trailing spaces": PLAN.replace("\n", "  \n"),
    "no last newline": PLAN.rstrip(),
    "letter case": PLAN.replace("steps:", "Steps:").replace("[C1]", "[c1]").replace("## Risks", "## RISKS"),
    "windows path": PLAN.replace('["src/greet.py"]', r"[.\src\greet.py]"),
    "no lists": PLAN.replace('["src/greet.py"]', "src/greet.py").replace("[C1]", "C1"),
    "empty keys": PLAN.replace("[C1]\n", "[C1]\n    needs:\ndocs:\n"),
    "headings": PLAN.replace("## Risks", "### 4. **Risks** and costs:").replace(
        "## Context", "Context\n-------"
    ),
    "korean": KOREAN,
    "korean nfd": unicodedata.normalize("NFD", KOREAN),
    "mentions a marker": PLAN + "\nSQL has `FILL(0)` and AUTOFILL(x).\n",
}
BAD_PLAN = {
    "colon": (PLAN.replace("It says hello", "Note: it says hello"), "line 4: An unquoted colon"),
    "star": (PLAN.replace('["src/greet.py"]', "[*.py]"), "line 9: A value that starts with *"),
    "tab": (PLAN.replace("    covers", "\tcovers"), "line 10: A tab"),
    "no-break space": (PLAN.replace("text: Change", "text:\xa0Change"), "line 8: A no-break"),
    "bang": (PLAN.replace('"grep -q hello src/greet.py"', "! grep -q hi x"), "line 5: YAML aliases and tags"),
    "brackets": (PLAN.replace('"grep -q hello src/greet.py"', "[ -f x ]"), "line 5: `check` must be text"),
    "open quote": (PLAN.replace("Change the", '"Change" the'), "line 8: Not valid YAML"),
    "twice": (PLAN.replace("    covers", "    text: Again\n    covers"), "line 10: `text` is given twice"),
    "key": (PLAN.replace("covers", "cover"), "line 10: Unknown key `cover`. Did you mean `covers`?"),
    "no frontmatter": (SECTIONS, "line 1: The plan must start with"),
    "empty": ("", "line 1: The plan must start with"),
    "no steps": ("---\n---\n" + SECTIONS, "no `steps`"),
    "no files": (PLAN.replace('["src/greet.py"]', "[]"), "line 7: `files` is missing"),
    "absolute": (plan_text(["/etc/hosts"]), "outside the project"),
    "drive": (plan_text([r"C:\x"]), "outside the project"),
    "records": (plan_text([".arc/config.yaml"]), "belongs to Arc"),
    "same id": (plan_text(more="  - {id: s1, text: x, files: x}\n"), "line 11: The id s1 is used twice"),
    "in a fence": (PLAN.replace("## Risks", "```\n## Risks\n```"), "`## Risks` is missing"),
    "only a comment": (PLAN.replace("Users asked for it.", "<!-- later -->"), "`Context` is empty"),
}


@pytest.mark.parametrize("name", SAME_PLAN)
def test_a_plan_saved_another_way_is_the_same_plan(repo, name):
    task = repo.drafted()
    repo.project.submit()
    repo.write(repo.plan_path(), SAME_PLAN[name])
    repo.project.submit()
    history = repo.state(task)["history"]
    assert history[-1]["plan"] == history[1]["plan"]


@pytest.mark.parametrize("name", BAD_PLAN)
def test_a_bad_plan_is_refused_with_its_line(repo, name):
    text, expected = BAD_PLAN[name]
    task = repo.drafted()
    repo.write(repo.plan_path(), text)
    assert expected in refused("invalid_plan", repo.project.submit).message
    assert len(repo.state(task)["history"]) == 1 and repo.project.status()["problems"] == []


@pytest.mark.parametrize("encoding", ["utf-16", "cp949"])
def test_another_encoding_is_named(repo, encoding):
    repo.drafted()
    repo.write(repo.plan_path(), KOREAN.encode(encoding))
    assert "UTF-8" in refused("not_utf8", repo.project.submit).hint


def test_every_problem_is_listed_at_once(repo):
    repo.drafted()
    more = "    needs: [S2]\n    size: big\n  - {id: S2, text: x, files: [../x], covers: [C9], needs: [S1]}\n"
    repo.write(repo.plan_path(), plan_text(more=more).replace("[C1]", "[]").replace("## Risks", "FILL(this)"))
    message = refused("invalid_plan", repo.project.submit).message
    for expected in (
        "covers C1",
        "cycle",
        "`size`",
        "outside the project",
        "C9",
        "Template text",
        "## Risks",
    ):
        assert expected in message


@pytest.mark.parametrize("language", ["en", "ko"])
@pytest.mark.parametrize("workflow", ["feature", "do", "fix"])
def test_an_unfilled_template_is_refused_line_by_line(repo, workflow, language):
    repo.configure(f"language: {language}\n")
    text = repo.read(repo.project.new("Empty", workflow=workflow)["artifacts"]["plan"])
    assert ("## 배경" in text or "## 변경 사항" in text) == (language == "ko")
    message = refused("invalid_plan", repo.project.submit).message
    marked = [number for number, line in enumerate(text.split("\n"), 1) if "FILL(" in line]
    assert marked and all(f"line {number}: Template text" in message for number in marked)
    assert "missing" not in message and "more than a path" not in message


@pytest.mark.parametrize("workflow", ["feature", "fix", "do"])
def test_without_the_projects_checks_a_plan_is_asked_for_the_whole_suite(repo, workflow):
    def blank():
        return repo.read(repo.project.new("Task", workflow=workflow)["artifacts"]["plan"])

    assert "The old tests still pass" in blank()
    repo.configure("checks: [make test]\n")
    assert "The old tests still pass" not in blank()


def test_no_step_need_cover_what_is_true_already(repo):
    task = repo.drafted("do")
    suite = '  - {id: C2, text: The old tests still pass, check: "grep -q OTHER src/other.py", keeps: true}\n'
    repo.replace(repo.plan_path(), "steps:", f"{suite}steps:")
    repo.project.submit()
    repo.approve()
    repo.implement(task)
    assert repo.project.submit()["status"] == "done"


def test_an_approval_survives_line_ends_and_a_bom_but_no_further_word(repo):
    repo.planned()
    repo.write(repo.plan_path(), "\ufeff" + PLAN.replace("\n", "\r\n"))
    assert repo.view()["status"] == "working"
    repo.write(repo.plan_path(), PLAN + "More.")
    assert repo.view()["status"] == "stale"


def test_resuming_keeps_the_written_plan(repo):
    repo.drafted()
    repo.project.resume()
    repo.project.reopen("plan")
    assert repo.read(repo.plan_path()) == PLAN


@pytest.mark.parametrize(
    "title",
    [
        "인증 모듈",
        "🎉🎉",
        "{{ 7*7 }}",
        "a: b",
        "<script>x</script>",
        "../a/b",
        "\x1b[2Jgone",
        "a\n---\nb",
        "CON",
    ],
)
def test_a_title_stays_text(repo, title):
    view = repo.project.new(title)
    assert view["title"] == " ".join(title.split())
    assert view["artifacts"]["plan"].count("/") == 2
    text = repo.read(view["artifacts"]["plan"])
    assert "49" not in text.partition("\n# ")[2].partition("\n")[0] and "\x1b" not in text
    assert "\x1b" not in repo.run("status").stdout


def test_a_report_needs_a_verdict_for_every_criterion(repo):
    repo.implemented()
    path = repo.view()["artifacts"]["verify"]
    for text, expected in (
        (REPORT.replace("C1", "C2"), "C1 has no verdict"),
        (REPORT.replace("true", "mostly"), "line 4: `met` must be true or false"),
        (REPORT.replace("    why: It says hello.\n", ""), "needs `met`"),
        (REPORT.replace("Nothing.", ""), "`Findings` is empty"),
    ):
        repo.write(path, text)
        assert expected in refused("invalid_report", repo.project.submit).message
    repo.write(
        path, "\ufeff" + REPORT.replace("true", "Yes").replace("Findings", "검토 결과").replace("\n", "\r\n")
    )
    assert repo.project.submit()["status"] == "waiting"


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        ("src/**", ["src/a.py", "src/x/.y"], ["srcs/a.py", "a/src/b"]),
        ("src/", ["src/x/y.py"], ["src.py"]),
        ("src", ["src", "src/x/y.py"], ["src2"]),
        ("*.md", ["a.md"], ["docs/a.md", "a.mdx"]),
        ("**/*.py", ["a.py", "x/y/a.py"], ["a.pyc", ".arc/a.py"]),
        ("a/**/b", ["a/b", "a/x/y/b"], ["a/xb"]),
        ("app/[id]/p?.tsx", ["app/[id]/p?.tsx"], ["app/i/pa.tsx"]),
        ("한글.py", [unicodedata.normalize("NFD", "한글.py")], []),
        ("web/package.json", ["web/yarn.lock", "pnpm-lock.yaml"], ["api/yarn.lock", "web/uv.lock"]),
    ],
)
def test_what_a_pattern_covers(pattern, inside, outside):
    scope = Scope(["steps"], {"steps": [{"files": [clean_pattern(pattern)]}]})
    assert [path for path in inside + outside if scope.allows(path)] == inside


def test_patterns_that_may_share_a_file():
    assert overlap(["src/*.py", "src/*.md", "docs/a.md", "src", "lib/**"], ["src/a*.py", "docs/**"]) == [
        "src/*.py",
        "docs/a.md",
        "src",
    ]
