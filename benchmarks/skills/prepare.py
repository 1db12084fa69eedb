"""Sets a scenario up in a scratch clone of cachetools, and prints what to tell the model.

python benchmarks/skills/prepare.py SCENARIO FOLDER
"""

import sys
from pathlib import Path

import yaml

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent.parent / "tests"))
from scratch import ROOT, Repo  # noqa: E402

name, folder = sys.argv[1:]
scenario, repo = yaml.safe_load((HERE / "scenarios.yaml").read_text("utf-8"))[name], Repo(folder)
for path, text in scenario.get("files", {}).items():
    repo.write(path, (ROOT / text[1:]).read_bytes() if text.startswith("@") else text)
    repo.commit("Prepare")
if "plan" in scenario:
    repo.write(repo.project.new(scenario["title"])["artifacts"]["plan"], scenario["plan"])
    repo.project.submit()
    repo.approve()
print(scenario["says"])
