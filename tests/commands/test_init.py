"""`arc init`, at a terminal."""

import json
import re

import pytest
import yaml
from scratch import GREET, ROOT, Repo

from arc.commands import init
from arc.team import CI_WORKFLOW

NODE = '{"scripts": {"test": "vitest run"}, "devDependencies": {"prettier": "3"}}'
CONFIG = ".arc/config.yaml"


@pytest.mark.parametrize(
    "files, checks, in_ci",
    [
        ({"tests/test_a.py": "", "setup.py": ""}, ["python3 -m pytest"], "pip install -e"),
        ({"a_test.py": "", "uv.lock": "", "package.json": "{}"}, ["uv run pytest"], "uv sync"),
        ({"package.json": NODE, "package-lock.json": ""}, ["npm run test"], "npm ci"),
        ({"package.json": NODE, "pnpm-lock.yaml": ""}, ["pnpm run test"], "pnpm install"),
        ({"Cargo.toml": ""}, ["cargo test"], ""),
        ({"go.mod": ""}, ["go test ./..."], ""),
        ({"Makefile": "test := 1\r\ncheck: all\r\n"}, ["make check"], ""),
        ({"package.json": '{"scripts": {"test": "echo \\"Error: no test specified\\""}}'}, [], ""),
    ],
)
def test_it_finds_the_test_command(repo, files, checks, in_ci):
    for name, text in files.items():
        repo.write(name, text)
    written = init.SetUp(repo.path).files
    assert yaml.safe_load(written[CONFIG]) == {"checks": checks} and in_ci in written[CI_WORKFLOW]


def test_it_shows_asks_and_keeps_what_was_there_and_its_pull_request_passes(repo):
    before = {
        "package.json": NODE.encode(),
        ".prettierignore": b"# \xc7\xd1\r\ndist",
        ".pre-commit-config.yaml": "\ufeff# 한글\nexclude: ^vendor/\nrepos: []\n".encode(),
    }
    for name, content in before.items():
        repo.write(name, content)
    excluded = {"path": "detect_secrets.filters.regex.should_exclude_file", "pattern": ["lock$"]}
    repo.write(".secrets.baseline", json.dumps({"filters_used": [excluded], "results": {}}))
    repo.write("biome.json", "{}")
    repo.commit()
    repo.git("checkout", "-b", "topic")

    code, screen = repo.at_terminal("init", answer="")
    assert code == 1 and "+   - npm run test" in screen and not repo.git("status", "--porcelain")
    code, screen = repo.at_terminal("init", answer="y")
    assert code == 0 and "exception for .arc/ to biome.json" in screen
    assert all((repo.path / name).read_bytes().startswith(content) for name, content in before.items())
    assert (repo.path / ".prettierignore").read_bytes().endswith(b"dist\r\n.arc/\r\n")
    files = yaml.safe_load(repo.read(".pre-commit-config.yaml"))["files"]
    assert re.search(files, "a.py") and not re.search(files, ".arc/plans/a.md")
    old, new = json.loads(repo.read(".secrets.baseline"))["filters_used"][0]["pattern"]
    assert old == "lock$" and re.search(new, ".arc/states/a.json")

    repo.commit()
    assert "Nothing to write" in repo.at_terminal("init")[1] and not repo.git("status", "--porcelain")
    assert "sets Arc up" in repo.project.check("main")["notes"][0]
    repo.write("stray.py", "x\n")
    repo.commit()
    assert repo.run("check").returncode == 1 and repo.run("check", "--optional").returncode == 0


def test_the_first_task_may_come_with_it(repo):
    repo.git("checkout", "-b", "topic")
    repo.at_terminal("init", answer="y")
    repo.done({"src/greet.py": GREET + "A = 1\n"})
    repo.commit()
    assert repo.project.check("main")["files"] == ["src/greet.py"]


@pytest.mark.parametrize(
    "config, added", [("language: ko", "\nchecks:\n  - cargo test\n"), ("checks: [make]\n", ""), ("{}\n", "")]
)
def test_a_config_is_only_added_to(repo, config, added):
    repo.write("Cargo.toml", "")
    repo.write(CONFIG, config)
    assert init.SetUp(repo.path).files.get(CONFIG, config) == config + added


def test_only_a_person_at_a_terminal_runs_it(repo):
    assert repo.json("init", stdin="y\n")["error"]["code"] == "person_only"
    assert repo.at_terminal("init", answer="y", env={"CODEX_THREAD_ID": "1"})[0] == 1
    assert not repo.git("status", "--porcelain")


@pytest.mark.parametrize("source", ["github", "clone", "elsewhere", "wheel"])
def test_ci_takes_arc_from_where_it_was_installed(repo, tmp_path, monkeypatch, source):
    clone = Repo.create(tmp_path / "origin").clone(tmp_path / "a clone")
    pushed = clone.git("rev-parse", "HEAD")
    clone.git("commit", "--allow-empty", "-m", "Only here")
    clone.git("remote", "set-url", "origin", "https://me:token@github.com/team/arc.git")
    origins = {
        "github": {"url": "ssh://git@github.com/team/arc", "vcs_info": {"commit_id": pushed}},
        "clone": {"url": clone.path.as_uri(), "dir_info": {}},
        "elsewhere": {"url": "https://example.com/team/arc", "vcs_info": {"commit_id": pushed}},
    }
    site = Repo(tmp_path / "site")
    site.write("arc_workflow-1.dist-info/METADATA", "Name: arc-workflow\n")
    if source in origins:
        site.write("arc_workflow-1.dist-info/direct_url.json", json.dumps(origins[source]))
    monkeypatch.syspath_prepend(site.path)

    set_up, is_known = init.SetUp(repo.path), source in ("github", "clone")
    example = (ROOT / "examples/github-workflow.yml").read_text()
    action = f"team/arc@{pushed}" if is_known else init.PLACEHOLDER
    assert set_up.files[CI_WORKFLOW] == example.replace(init.PLACEHOLDER, action)
    assert (init.PLACEHOLDER in " ".join(set_up.notes)) != is_known
