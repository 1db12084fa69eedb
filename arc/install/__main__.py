"""`python -m arc.install` rewrites the generated files of a checkout."""

from pathlib import Path

from arc.clients import CLIENTS
from arc.install.folder import generate
from arc.storage import bundle

for name, text in generate(CLIENTS.values(), python=None).items():
    path = Path(bundle.ROOT, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")
