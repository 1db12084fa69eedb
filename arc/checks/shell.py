"""A command line, split into its simple commands. It knows quotes, pipes and heredocs, and runs nothing."""

import re

_OPERATOR = re.compile(r"<<<|<<-?|\|\||&&|\|&|[&\d]?>>?[&|]?|<&?|[;&|()\n]")
_PLAIN = re.compile(r"""[^\s;&|()<>'"`$\\]+""")
_PLAIN_IN_QUOTES = re.compile(r"""[^"`$\\]+""")
_ESCAPED = " \t'\"`$\\;&|()<>#"  # before any other character a backslash stays, as in a Windows path


class Command:
    def __init__(self, piped_from: "Command | None" = None) -> None:
        self.words: list[str] = []
        self.piped_from = piped_from
        self.given: list[str] = []
        """Its heredocs and here-strings."""
        self.redirects: list[str] = []
        self.inner: list[Command] = []
        """The commands in its `$(…)`, backticks and `<(…)`."""


def commands_in(text: str) -> list[Command]:
    return _Reader(text).commands("")


class _Reader:
    def __init__(self, text: str) -> None:
        self._text = text.replace("\r\n", "\n")
        self._at = 0

    def commands(self, closer: str) -> list[Command]:
        """Up to `closer`, or to the end."""
        found, depth, operator = [Command()], 0, ""
        heredocs: list[tuple[Command, str, bool]] = []
        while self._at < len(self._text):
            command, start = found[-1], self._at
            if closer and depth == 0 and self._skip(closer):
                break
            if self._skip("\\\n") or self._skip(" ") or self._skip("\t"):
                continue
            if self._text[start] == "#":
                self._until("\n")
                self._at -= 1
            elif self._skip("<(") or self._skip(">("):
                command.inner += self.commands(")")
            elif match := _OPERATOR.match(self._text, start):
                self._at, operator = match.end(), match[0]
                depth += (operator == "(") - (operator == ")" and depth > 0)
                while operator == "\n" and heredocs:
                    self._heredoc(*heredocs.pop(0))
                if operator in ("|", "|&"):
                    found.append(Command(piped_from=_last_with_words(found)))
                elif command.words and not set(operator) & set("<>"):
                    found.append(Command())
            else:
                word = self._word(command, closer)
                if operator == "<<<":
                    command.given.append(word)
                elif operator.startswith("<<"):
                    heredocs.append((command, word, word == self._text[start : self._at]))
                elif set(operator) & set("<>"):
                    command.redirects.append(word)
                else:
                    command.words.append(word)
                operator = ""
        return found

    def _word(self, command: Command, closer: str) -> str:
        parts = []
        while self._at < len(self._text):
            character = self._text[self._at]
            if character in " \t\n;&|()<>" or character == closer:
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


def _last_with_words(commands: list[Command]) -> Command | None:
    return next((command for command in reversed(commands) if command.words), None)
