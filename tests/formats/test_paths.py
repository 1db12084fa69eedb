import json

import pytest
from formats.written import plan_of, said

MEANT = {
    "src/a.py": [
        "src/a.py (modify)", "src/a.py (new, small)", "src/a.py(new)", "src/a.py [NEW]", "`src/a.py`",
        "`src/a.py` (add `parse()`)", "**src/a.py**", "[a.py](src/a.py)", "'src/a.py'", "“src/a.py”", "src/a.py:12",
        "src/a.py:12-30", "src/a.py:12:5", "src/a.py:12,30", "src/a.py#L12-L30", "src/a.py::test",
        "src/a.py::Cart::test_x[1]", "src/a.py:parse", "src/a.py:12 (modify)", "src/a.py - add the parser",
        "src/a.py — modify", "src/a.py: add x, and y", "src/a.py # why not", "new: src/a.py", "[NEW] src/a.py",
        "(modify) src/a.py", "- src/a.py", "src/a.py?", "src/a.py,", "src/a.py.", "src/a.py (수정)",
        "src/a.py (call f(x))", "src/a.py:", "src/a.py NEW", "src/a.py -k x", "src/a.py（新規）",
        "src/a.py lines 10-20", "[src/a.py]", ".\\src\\a.py (new)",
    ],
    "a.py b.py": [
        "a.py, b.py", "a.py,b.py", "a.py; b.py", "a.py and b.py", "a.py + b.py", "a.py -> b.py", "a.py → b.py",
        "a.py=>b.py", "a.py <- b.py",
        "`a.py`, `b.py`", "a.py (new), b.py (modify)", "a.py:1, b.py:2", "a.py\nb.py\n",
        "- a.py\n- b.py", "{a,b}.py", "{a => b}.py", "a.py (renamed to b.py)", '["a.py", "b.py"]', "{a.py, b.py}",
    ],
    "src/*.py src/*.pyi": ["src/*.{py,pyi}", "src/*.{py, pyi}",
                            "src/*.@(py|pyi)", "src/*.py?(i)", "src/*.{py,pyi} (new)"],
    "*.ts *.tsx": ["*.ts(x)", "*.ts{,x}"],
    "*.c *.h": ["*.[ch]"],
    "a/x.py a/y.py b/x.py b/y.py": ["{a,b}/{x,y}.py"],
    "a.py b.py c.py": ["{a,{b,c}}.py", "a.py, b.py, and c.py"],
    "src/a.py tests/b.py": ["src/a.py, tests/b.py"],
    "src/a.py b.py src/b.py": ["src/a.py -> b.py"],
    "old new": ["old -> new"],
    "Makefile src/**": ["Makefile, src/", "Makefile (a target), src/ (all of it)"],
    "src/auth": ["src/auth (new folder)"],
    "db/*_add.sql": ["db/????_add.sql", "db/<timestamp>_add.sql", "db/00XX_add.sql", "db/[0-9]*_add.sql"],
    "pkg/**": ["pkg/...", "./pkg/…"],
    "app/(shop)/[id]/page.tsx": ["app/\\(shop\\)/\\[id\\]/page.tsx", "app/(shop)/[id]/page.tsx (new)"],
}  # fmt: skip
REAL = [
    "app/(shop)/[id]/page.tsx", "app/(shop)", "app/[id]", "[id].tsx", "app/[[...slug]]/page.tsx", "app/(.)photo/x.tsx",
    "app/(new)/page.tsx", "app/[new]", "a b (c)/한글.py", "a b (c)", "{{cookiecutter.name}}/x.py",
    "{{ name | replace('-', '_') }}/x.py", "{% if docs %}docs{% endif %}/a.md", "api/{id}.json", "Copy (2).txt",
    "a.txt (1)/b.py", "docs/01 - Getting started.md", "docs/Q and A.md", "docs/Node.js Guide", "data/a,b.csv",
    "@types/a.d.ts", "routes/+page.svelte", "routes/$id.tsx", "C#/a.cs", "c++/a.cc", "man/Foo::Bar.3", "TODO",
    "it's here/Bob's.md", "**/*.py", "src/**", "logs/12:30:00.txt", "My Project/My File.cs", "Vue.js - intro.md",
]  # fmt: skip


def files_of(written):
    plan, problems = plan_of(written)
    assert not problems
    return plan["steps"][0]["files"]


@pytest.mark.parametrize(("meant", "written"), [(m, w) for m, forms in MEANT.items() for w in forms])
def test_a_path_means_what_it_seems_to(meant, written):
    assert files_of(json.dumps([written])) == meant.split()


@pytest.mark.parametrize("path", REAL)
def test_a_real_name_is_left_alone(path):
    assert files_of(json.dumps([path])) == [path]


@pytest.mark.parametrize(
    ("written", "parts"),
    [
        ("src/auth, README.md", ["src/auth", "README.md"]),
        ("a.py b.py", ["a.py", "b.py"]),
        ("docs/Node.js Guide/a.md", ["docs/Node.js", "Guide/a.md"]),
        ("src/auth (the middleware)", ["src/auth"]),
        ("src/auth - new module", ["src/auth"]),
        ("M src/a.py", ["src/a.py"]),
        ("Modify src/a.py", ["src/a.py"]),
        ("new folder/a.py", ["folder/a.py"]),
    ],
)
def test_what_could_be_one_name_covers_both_readings(written, parts):
    assert files_of(written) == [*parts, written]


@pytest.mark.parametrize(
    "written", ["a.py, b.py", "[a.py (new, small), b.py]", "[a.py, b.py]  # why", "|\n      a.py\n      b.py"]
)
def test_a_list_with_no_quotes(written):
    assert files_of(written) == ["a.py", "b.py"]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("[src/*.{py,pyi}]", "line 9: Not valid YAML. Put each path in quotes"),
        ("[`a.py`]", "line 9: Not valid YAML. Put each path in quotes"),
        ("[app/[id]/page.tsx]", "line 9: Not valid YAML. Put each path in quotes"),
        ("\n      - a.py\n      - b.py: modify", "line 11: Write each path alone"),
        ('\n      - a.py\n      - "?"', "line 11: `?` is not a path. Name the file"),
        ("src/a.py and its tests", "a path or a pattern in place of `its tests`"),
        ("TBD", "line 9: `TBD` is not a path"),
        ('["!src/gen/**"]', "cannot exclude"),
        ("src/** (except src/gen/)", "cannot exclude"),
        ("a.py, ../b.py", "outside the project"),
        ('"{a,.git}/x"', "belongs to Arc or git"),
        ("x" + "{a,b}" * 30, "more than 100 paths"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_fix(written, expected):
    plan, problems = plan_of(written)
    assert plan is None and expected in said(problems)
