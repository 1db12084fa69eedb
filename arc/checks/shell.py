"""The one reader of shell text. It splits a script into commands, takes any text at all, and runs nothing."""

import re
from collections.abc import Iterator

_OPERATOR = re.compile(r"<<<|<<-?|\|\||&&|\|&|[&\d]?>>?[&|]?|<&?|;;|[;&|)\n]")
_PLAIN = re.compile(r"""[^\s;&|()<>'"`$\\]+""")
_PLAIN_IN_QUOTES = re.compile(r"""[^"`$\\]+""")
_ESCAPED = " \t'\"`$\\;&|()<>#"  # before any other character a backslash stays, as in a Windows path
_KEYWORDS = ("!", "then", "elif", "else", "do", "time")
_CLOSERS = {"{": "}", "[[": "]]", "if": "fi", "case": "esac"} | dict.fromkeys(
    ("for", "while", "until"), "done"
)


class Command:
    """A simple command, or a compound one such as a loop."""

    def __init__(self, piped_from: "Command | None" = None) -> None:
        self.keywords: list[str] = []  # before it, such as `then` and `!`
        self.words: list[str] = []  # without quotes and redirections
        self.opener = ""  # of a compound command, such as `(` or `if`
        self.body: list[Command] = []
        self.inner: list[Command] = []  # in its `$(…)`, backticks and `<(…)`
        self.given: list[str] = []  # its heredocs and here-strings
        self.piped_from = piped_from
        self.ending = ";"  # the operator after it; `;` also for the end of a line
        self.start = self.end = 0  # in the text, without its keywords


def commands_in(text: str) -> list[Command]:
    return _Reader(text.replace("\r\n", "\n")).commands("")


def flattened(commands: list[Command]) -> Iterator[Command]:
    for command in commands:
        yield from flattened(command.inner + command.body)
        yield command


class _Reader:
    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0
        self._heredocs: list[tuple[Command, str, bool]] = []

    def commands(self, closer: str) -> list[Command]:
        """Up to `closer`, or to the end."""
        found, redirection = [Command()], ""
        while self._at < len(self._text) and not (closer in (")", "`") and self._skip(closer)):
            command, start = found[-1], self._at
            if self._skip("\\\n") or self._skip(" ") or self._skip("\t"):
                continue
            if self._text[start] == "#":
                self._until("\n")
                self._at -= 1
                continue
            if self._skip("<(") or self._skip(">(") or (command.words and self._skip("(")):
                command.inner += self.commands(")")
                redirection = ""
            elif self._skip("("):
                command.opener, command.body = "(", command.body + self.commands(")")
            elif match := _OPERATOR.match(self._text, start):
                self._at, redirection = match.end(), match[0] if set(match[0]) & set("<>") else ""
                if not redirection:
                    self._end(found, match[0])
                    continue
            else:
                word = self._word(command, closer)
                bare = self._text[start : self._at]
                if redirection == "<<<":
                    command.given.append(word)
                elif redirection.startswith("<<"):
                    self._heredocs.append((command, word, word == bare))
                elif redirection:
                    pass
                elif bare == closer and (not command.words or closer in ("}", "]]")):
                    break
                elif bare in _KEYWORDS and not command.end:
                    command.keywords.append(word)
                    continue
                elif bare in _CLOSERS and (not command.end or bare == "{"):  # `name() {` too
                    command.opener, command.body = word, command.body + self.commands(_CLOSERS[word])
                else:
                    command.words.append(word)
                redirection = ""
            command.start, command.end = command.start if command.end else start, self._at
        found = [command for command in found if command.end]
        if found and closer == ")":
            found[-1].ending = closer
        return found

    def _end(self, found: list[Command], operator: str) -> None:
        while operator == "\n" and self._heredocs:
            self._heredoc(*self._heredocs.pop(0))
        if found[-1].end:
            found[-1].ending = {"\n": ";", "|&": "|"}.get(operator, operator)
            found.append(Command(piped_from=found[-1] if found[-1].ending == "|" else None))
        elif operator == ";;" and len(found) > 1:
            found[-2].ending = operator

    def _word(self, command: Command, closer: str) -> str:
        parts = []
        while self._at < len(self._text):
            character = self._text[self._at]
            if character in " \t\n;&|()<>" or character == closer == "`":
                break
            if self._skip("'") or self._skip("$'"):
                parts.append(self._until("'"))
            elif self._skip('"'):
                parts.append(self._quoted(command, '"'))
            else:
                parts.append(self._piece(command, _PLAIN))
        if not parts:
            self._at += 1
        return "".join(parts)

    def _quoted(self, command: Command, closer: str) -> str:
        parts = []
        while self._at < len(self._text) and not (closer and self._skip(closer)):
            parts.append(self._piece(command, _PLAIN_IN_QUOTES))
        return "".join(parts)

    def _piece(self, command: Command, plain: re.Pattern[str]) -> str:
        start = self._at
        if self._skip("$("):
            command.inner += self.commands(")")
        elif self._skip("`"):
            command.inner += self.commands("`")
        elif self._skip("\\\n"):
            return ""
        elif self._text[start] == "\\" and self._text[start + 1 : start + 2] in _ESCAPED:
            self._at += 2
            return self._text[start + 1 : start + 2]
        else:
            match = plain.match(self._text, start)
            self._at = match.end() if match else start + 1
        return self._text[start : self._at]

    def _heredoc(self, command: Command, end: str, expands: bool) -> None:
        lines = []
        while self._at < len(self._text) and (line := self._until("\n")).strip() != end:
            lines.append(line)
        body = "\n".join(lines)
        command.given.append(_Reader(body)._quoted(command, "") if expands else body)

    def _skip(self, text: str) -> bool:
        is_next = self._text.startswith(text, self._at)
        self._at += len(text) * is_next
        return is_next

    def _until(self, closer: str) -> str:
        start, end = self._at, self._text.find(closer, self._at)
        if end < 0:
            end = len(self._text)
        self._at = end + 1
        return self._text[start:end]
