import pytest

from arc.clients import CLIENTS
from arc.hook import paths_written_by_server, written_paths


def names(repo, paths):
    return [path.removeprefix(f"{repo.path}/") for path in paths]


@pytest.mark.parametrize(
    ("tool", "arguments", "written"),
    [
        ("mcp__filesystem__write_file", {"path": "a.py", "content": "x"}, ["a.py"]),
        ("filesystem-edit_file", {"path": "a.py", "dryRun": False}, ["a.py"]),
        ("mcp_fs_move_file", {"source": "a.py", "destination": "b.py"}, ["a.py", "b.py"]),
        ("fs_copyFile", {"source": "a.py", "destination": "b.py"}, ["b.py"]),
        ("mcp__serena__replace_symbol_body", {"relative_path": "src/greet.py"}, ["src/greet.py"]),
        ("mcp__ide__create_new_file", {"pathInProject": "a.py"}, ["a.py"]),
        ("mcp__commander__edit_block", {"file_path": "/elsewhere/a.py"}, ["/elsewhere/a.py"]),
        ("mcp__filesystem__edit_file", {"path": "a.py", "dryRun": True}, []),
        ("mcp__filesystem__read_file", {"path": "src/greet.py"}, []),
        ("mcp__code-edit__get_file_info", {"path": "src/greet.py"}, []),
        ("mcp__filesystem__create_directory", {"path": "/new"}, []),
        ("mcp__github__create_or_update_file", {"owner": "a", "repo": "b", "path": "src/greet.py"}, []),
        ("mcp__notes__write_note", {"path": "Journal/today.md"}, []),
        ("mcp__filesystem__write_file", {"path": 7}, []),
        ("mcp__plugin_arc_arc__new", {"title": "Write a file", "source": "src/greet.py"}, []),
        ("mcp__arc__log", {"file": "src/greet.py"}, []),
    ],
)
def test_what_a_servers_tool_writes(repo, tool, arguments, written):
    assert names(repo, paths_written_by_server(tool, arguments, str(repo.path))) == written


@pytest.mark.parametrize(
    ("name", "old", "meant"),
    [
        ("greet.py", "a", ["src/greet.py"]),
        ("@src/greet.py", "a", ["src/greet.py"]),
        ("@/src/greet.py", "", ["src/greet.py"]),
        ("@greet.py", "a", ["src/greet.py"]),
        ("other.py", "a", ["src/other.py", "src/deep/other.py"]),
        ("deep/other.py", "a", ["src/deep/other.py"]),
        ("greet.py", "", ["greet.py"]),
        ("README.md", "a", ["README.md"]),
        ("absent.py", "a", ["absent.py"]),
        ("@types/new.ts", "", ["@types/new.ts"]),
    ],
)
def test_the_files_that_gemini_may_mean(repo, name, old, meant):
    for other in ("src/deep/other.py", "src/README.md", "@types/old.ts", "node_modules/a/greet.py"):
        repo.write(other, "a")
    arguments = {"file_path": name, "old_string": old}
    assert names(repo, written_paths(CLIENTS["gemini"], arguments, str(repo.path))) == meant
