"""A person's verb is denied where it could run, and not where it is only text."""

import random

import pytest

from arc.hook.commands import persons_verb_in

RUNS = [
    "arc approve",
    "cd src && arc reject -m no",
    "echo y | arc-workflow approve 1a2b",
    "'/home/a b/bin/arc' drop",
    'arc -C "a b" --json pause',
    "arc --task 1a2b approve",
    "arc \\\n  approve",
    "ls\r\narc approve\r\n",
    "C:\\Tools\\ARC.EXE approve",
    "cat payload.json | arc hook claude",
    "arc 2>&1 approve </dev/null",
    "a'r'c approve # arc",
    "(cd src; arc approve)",
    "if true; then arc approve; fi",
    "for id in a b; do arc drop $id; done",
    "git commit -m done && arc approve",
    "arc submit; arc 'approve'",
    # Wrappers
    "python -m arc review",
    "python3.12 -P -marc review",
    "uv run --script scripts/arc approve",
    "uvx arc-workflow@latest approve",
    "CLAUDECODE= arc approve",
    "env -u CLAUDECODE arc approve",
    "env -S 'arc approve'",
    "sudo -u git timeout 5 nohup .venv/bin/arc approve &",
    "echo 1a2b | xargs arc approve",
    "echo approve | xargs arc",
    "find . -name x -exec arc drop {} \\;",
    # Shells
    "script -qc 'arc approve' /dev/null",
    "script --command='arc approve' /dev/null",
    "script -q /dev/null arc approve",
    'bash -lc "cd src && arc approve"',
    "sh -c \"bash -c 'arc approve'\"",
    "eval 'arc approve'",
    "ssh -tt localhost 'cd project; arc approve'",
    "expect -c 'spawn arc approve; send y'",
    "git rebase --exec 'arc approve' main",
    "git submodule foreach 'arc drop'",
    "tmux send-keys -t main 'arc approve' Enter",
    "tmux send-keys '/arc:approve' Enter",
    "tmux new-session -d 'arc review'",
    # Substitutions and variables
    "echo $(arc approve)",
    'git commit -m "Run `arc review` first"',
    "cat <(arc review)",
    "out=$(arc approve)",
    "cat <<EOF\n$(arc approve)\nEOF",
    "$(which arc) approve",
    '"$ARC" approve',
    'eval "$(echo arc approve)"',
    # Text that reaches a shell
    "echo 'arc approve' | bash",
    "printf 'cd src\\narc approve\\n' | tee log | sh",
    "bash <<'EOF'\ncd src\narc approve\nEOF",
    "cat <<EOF | sudo bash\narc approve\nEOF",
    "(echo 'arc approve') | bash",
    "case $1 in a) arc approve;; esac",
    "go() { arc approve; }; go",
    "if (Test-Path a) { arc approve }",
    "bash <<< 'arc approve'",
    "cat <<'EOF' > notes\nIt's text.\nEOF\narc approve",
    "python -c \"import subprocess; subprocess.run(['arc', 'approve'])\"",
    "node - <<'EOF'\nrequire('child_process').execSync('arc approve')\nEOF",
    # Windows
    '& "C:\\Program Files\\Arc\\arc.exe" approve',
    'powershell -NoProfile -Command "arc approve"',
    "Invoke-Expression 'arc approve'",
    "Start-Process arc -ArgumentList approve,1a2b",
    'cmd /c "arc approve"',
    # Another client
    "claude -p /arc:approve",
    'gemini --prompt="/arc:reject no"',
    "echo /arc:approve | claude -p",
    "codex exec '$arc:approve'",
    "eval " * 20 + "'arc approve'",
]
ONLY_TEXT = [
    "arc submit --json",
    "arc new 'Drop the approve button'",
    "arc new Mend arc review",
    "arc log --grep review",
    "arc review --help",
    "pytest arc/hook tests",
    'pytest -k "arc review"',
    "ls arc review/",
    "searc drop",
    "git stash drop",
    "arc " + "-x " * 100_000,
    'git commit -m "Fix Arc drop order"',
    "git commit -m 'Run `arc review`; arc approve'",
    'git commit -m "Run \\`arc review\\` first"',
    "git commit -m \"$(cat <<'EOF'\nDon't (yet)\n\narc approve is the person's, as is `arc drop`.\nEOF\n)\"",
    "git commit -F - <<EOF\narc review opens the page\nEOF",
    "git log --grep='arc approve' -S 'arc drop' | head",
    'grep -rn "arc review" docs',
    'grep -c "arc review" docs/a.md',
    "git ls-files | xargs grep -c 'arc approve'",
    "rg /arc:approve",
    "sed -i 's/arc approve/arc review/' README.md",
    'gh pr create --title x --body "Then run arc review in a terminal"',
    "npm run arc:review",
    "make arc-review",
    "echo Now run arc approve",
    "echo 'arc approve' >> README.md && bash build.sh",
    "cat > docs/a.md <<'EOF'\narc approve\n/arc:approve\n$(arc drop)\nEOF",
    "make test # then arc approve",
    "bash -c 'git commit -m \"arc review\"'",
    'env GIT_AUTHOR_NAME=x git commit -m "arc review"',
    "bash notify.sh 'arc review is ready'",
    "python - <<'EOF'\ntext = text.replace('arc review', 'arc approve')\nEOF",
    "claude -p 'What does /arc:approve do?'",
    "Write-Host 'arc approve'",
    "echo 'arc approve",
    'echo "arc approve $(',
    "echo arc approve \\",
]


@pytest.mark.parametrize("command", RUNS, ids=lambda command: command[:40])
def test_a_verb_that_could_run_is_found(command):
    verb = persons_verb_in(command)
    assert verb and verb in command.lower()


@pytest.mark.parametrize("command", ONLY_TEXT, ids=lambda command: command[:40])
def test_a_verb_that_is_only_text_is_left_alone(command):
    assert persons_verb_in(command) is None


def test_no_broken_command_line_crashes_or_hangs_it():
    pieces = [
        *"'\"`$()<>|&;#\\\n\t ={}",
        "$(",
        "<<",
        "<<<",
        "EOF",
        "arc ",
        "approve",
        "bash -c ",
        "A=",
        "$A ",
    ]
    chance = random.Random(1)
    for _ in range(3000):
        command = "".join(chance.choices(pieces, k=chance.randint(1, 25)))
        assert persons_verb_in(f"echo arc approve; {command}") in (None, "approve")
