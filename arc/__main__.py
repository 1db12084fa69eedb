"""The entry point. `hook`, and a plain `status` or `step`, are handed on before typer is loaded."""

import gc
import sys


def main() -> int:
    gc.disable()  # a command that is over in milliseconds has no need to collect garbage
    code = _run(sys.argv[1:])
    gc.freeze()  # spares the collection at exit
    return code


def _run(arguments: list[str]) -> int:
    if arguments[:1] == ["hook"] and len(arguments) == 2 and not arguments[1].startswith("-"):
        from arc import hook

        return hook.main(arguments[1:])

    from arc.cli import output, plain

    output.prepare_streams()
    if (code := plain.run(arguments)) is not None:
        return code

    from arc.cli.app import run

    gc.enable()  # `mcp` and `review` run for hours
    return run(arguments)


if __name__ == "__main__":
    sys.exit(main())
