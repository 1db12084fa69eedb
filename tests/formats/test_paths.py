import json

import pytest
from formats.written import plan_of, said

MEANT = {
    "src/a.py": ["./src/a.py", ".\\src\\a.py", " src//a.py "],
    "a.py b.py": ["a.py -> b.py", "a.py->b.py", "{a,b}.py", "{a.py, b.py}"],
    "src/a.py b.py": ["src/a.py -> b.py"],
    "src/*.py src/*.pyi": ["src/*.{py,pyi}", "src/*.{py, pyi}", "src/*.@(py|pyi)", "src/*.py{,i}"],
    "*.c *.h": ["*.[ch]"],
    "a/x.py a/y.py b/x.py b/y.py": ["{a,b}/{x,y}.py"],
    "a.py b.py c.py": ["{a,{b,c}}.py"],
}
REAL = [
    "app/(shop)/[id]/page.tsx", "app/(shop)", "app/[id]", "[id].tsx", "app/[[...slug]]/page.tsx", "app/(.)photo/x.tsx",
    "a b (c)/한글.py", "a b (c)/**", "docs/My Notes.md", "{{cookiecutter.name}}/x.py", "{{ cookiecutter.name }}/x.py",
    "{{ name | replace('-', '_') }}/x.py", "{% if docs %}docs{% endif %}/a.md", "api/{id}.json", "Copy (2).txt",
    "docs/01 - Getting started.md", "docs/Q and A.md", "data/a,b.csv", "@types/a.d.ts", "routes/+page.svelte",
    "routes/($lang).a.$id.tsx", "C#/a.cs", "c++/a.cc", "man/Foo::Bar.3", "TODO", "it's here/Bob's.md", "**/*.py",
    "logs/12:30:00.txt", "My Project/Makefile", "notes.txt*old*", "docs/Node.js*Guide/a.md",
]  # fmt: skip
WORDS_BESIDE = [
    "src/a.py (read only)", "src/a.py(new)", "src/a.py [NEW]", "`src/a.py`", "'src/a.py'", "src/a.py:12",
    "src/a.py::test_x", "src/a.py - add the parser", "new: src/a.py", "- src/a.py", "src/a.py,", "src/a.py (수정)",
    "src/a.py#L12", "src/a.py and its tests", "src/a.py (unchanged, see docs)",
]  # fmt: skip


def files_of(written):
    plan, problems = plan_of(written)
    assert not problems
    return plan["steps"][0]["files"]


@pytest.mark.parametrize(("meant", "written"), [(m, w) for m, forms in MEANT.items() for w in forms])
def test_a_pattern_or_a_move_is_spelled_out(meant, written):
    assert files_of(json.dumps([written])) == meant.split()


@pytest.mark.parametrize("path", REAL)
def test_a_real_name_is_left_alone(path):
    assert files_of(json.dumps([path])) == [path]


@pytest.mark.parametrize("written", WORDS_BESIDE)
def test_a_path_with_words_beside_it_is_refused_with_the_path(written):
    plan, problems = plan_of(json.dumps([written]))
    assert plan is None and "line 9" in said(problems) and '["src/a.py"]' in said(problems)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("[src/*.{py,pyi}]", "line 9: Not valid YAML. Put each path in quotes"),
        ("[`a.py`]", "line 9: Not valid YAML. Put each path in quotes"),
        ("[app/[id]/page.tsx]", "line 9: Not valid YAML. Put each path in quotes"),
        ("\n      - a.py\n      - b.py: modify", "line 11: Write each path alone"),
        ('\n      - a.py\n      - "?"', "line 11: `?` has a placeholder. Name the file"),
        ("TBD", "Name the file"),
        ("db/<time>_add.sql", "Write `db/*_add.sql`"),
        ("db/00XX_add.sql", "Write `db/*_add.sql`"),
        ("db/????_add.sql", "Write `db/*_add.sql`"),
        ("pkg/...", "Write `pkg/**`"),
        ("a.py, b.py", '["a.py", "b.py"]'),
        ("|\n      a.py\n      b.py", '["a.py", "b.py"]'),
        ("a.py -> b.py (maybe)", "more than a path"),
        ("src/auth (the middleware)", '["src/auth"]'),
        ("docs/Node.js Guide/a.md", "put * for each space"),
        ("docs/Issue #1.md", "in quotes"),
        ('["!src/gen/**"]', "List only what may change, each path alone."),
        ("src/** (except src/gen/)", "List only what may change, each path alone."),
        ("a.py -> ../b.py", "outside the project"),
        ('"{a,.git}/x"', "belongs to Arc or git"),
        ("x" + "{a,b}" * 30, "more than 100 paths"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_fix(written, expected):
    plan, problems = plan_of(written)
    assert plan is None and expected in said(problems)
