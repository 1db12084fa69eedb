"""Artifacts from Jinja templates. A project's own come with a clone, so all of them run sandboxed."""

import traceback
from typing import Any

from jinja2 import FunctionLoader, StrictUndefined, TemplateNotFound
from jinja2.exceptions import SecurityError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from arc.formats.markdown import KOREAN_HEADINGS
from arc.model import limits
from arc.model.errors import ArcError
from arc.model.text import printable
from arc.storage import bundle
from arc.storage.files import Files

OWN = ".arc/templates"


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(["*", "**"])

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        raise SecurityError(f"`{operator}` is not allowed, as it could fill the memory")


def render(project: Files, name: str, language: str, values: dict[str, object]) -> str:
    own = {file.lower(): f"{OWN}/{file}" for file in project.names(OWN)}

    def load(name: str) -> tuple[str, str, None] | None:
        if path := own.get(name.lower()) or own.get(name.lower().removesuffix(".j2")):
            return project.read_text(path, limits.ARTIFACT_BYTES) or "", path, None
        if not set(name) & set("/\\:"):
            for path in (f"templates/{language}/{name}", f"templates/{name}"):
                if name.endswith(".j2") and (text := bundle.read(path)) is not None:
                    return text, path, None
        return None

    sandbox = _Sandbox(
        loader=FunctionLoader(load), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    sandbox.filters["one_line"] = lambda text: printable(" ".join(str(text).split()))
    headings = KOREAN_HEADINGS if language == "ko" else {}
    text = ""
    try:
        template = sandbox.get_template(name)
        for piece in template.generate(values, language=language, heading=lambda h: headings.get(h, h)):
            text += piece
            if len(text) > limits.ARTIFACT_BYTES:
                raise SecurityError(f"it renders more than {limits.ARTIFACT_BYTES // 1024} KB")
    except TemplateNotFound as error:
        raise ArcError(
            "invalid_template", f"There is no template {error.name}.", f"Add it to {OWN}/."
        ) from None
    except ArcError:
        raise
    except Exception as error:  # a template can raise whatever its expressions can
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename in own.values()]
        place = f"{frames[-1].filename}, line {frames[-1].lineno}" if frames else name
        hint = "A person must mend the template, or remove it to use the built-in one."
        raise ArcError("invalid_template", f"{place}: {error}", hint) from None
    return text
