"""The entry point. `hook` and a plain `status` are handed on before typer, which costs more than either."""

import gc
import sys


def main() -> int:
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and len(arguments) == 2 and not arguments[1].startswith("-"):
        gc.disable()  # it runs for milliseconds, before every edit
        from arc import hook

        code = hook.main(arguments[1:])
        gc.freeze()  # spares the collection at exit
        return code

    from arc.cli import output, status

    output.prepare_streams()
    quick = status.run_if_plain(arguments)
    if quick is not None:
        return quick

    from arc.cli.app import run

    return run(arguments)


if __name__ == "__main__":
    sys.exit(main())
