"""Where a client runs: a scratch HOME, an empty environment, and a network that holds only the scripted model."""

import os
import shlex
import socket
import subprocess
import sys
import time
import uuid

from scripted_model import ScriptedModel

PATIENCE_SECONDS = 180  # only a failing test waits this long

# A user namespace lets anyone make the others. One for processes ends the daemons that clients leave behind.
_IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
UNSHARE = ["unshare", "--net", "--pid", "--fork", "--mount-proc", *([] if _IS_ROOT else ["--map-root-user"])]
_ENTER = ["nsenter", "--net", "--mount", *([] if _IS_ROOT else ["--user", "--preserve-credentials"])]

# Runs inside the namespace, hands a listening socket out of it, and keeps it alive until the test hangs up.
_HOLDER = """
import signal, socket, subprocess
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
link, listener = socket.socket(fileno=0), socket.create_server(("127.0.0.1", 0))
socket.send_fds(link, [b"."], [listener.fileno()])
link.recv(1)
"""


class Sandbox:
    def __init__(self, folder, path):
        self.folder = folder
        self.home = folder / "home"
        self.project = folder / "a b (c)" / "한글"
        for made in (self.home, self.project, folder / "tmp"):
            made.mkdir(parents=True, exist_ok=True)
        self.env = {
            "HOME": str(self.home),
            "PATH": os.pathsep.join(map(str, path)),
            "TMPDIR": str(folder / "tmp"),
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "SHELL": "/bin/bash",
        }
        self._link, inside = socket.socketpair()
        with inside:
            self._holder = subprocess.Popen([*UNSHARE, sys.executable, "-c", _HOLDER], stdin=inside)
        self.model = ScriptedModel(socket.socket(fileno=socket.recv_fds(self._link, 1, 1)[1][0]))

    def close(self):
        self.model.close()
        self._link.close()
        self._holder.wait()

    def run(self, *command, check=True, typed=""):
        variables = [f"{name}={value}" for name, value in self.env.items()]
        target = [f"--target={self._holder.pid}", f"--pid=/proc/{self._holder.pid}/ns/pid_for_children"]
        done = subprocess.run(
            [*_ENTER, *target, "env", "-i", f"--chdir={self.project}", *variables, *map(str, command)],
            input=typed,
            capture_output=True,
            encoding="utf-8",
            timeout=PATIENCE_SECONDS,
        )
        assert not check or done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
        return done

    def terminal(self, *command):
        return Terminal(self, command)


class Terminal:
    """A real terminal, with a tmux server of its own, at which the test plays the person."""

    def __init__(self, sandbox, command):
        self._sandbox = sandbox
        address = sandbox.folder / f"tmux-{uuid.uuid4().hex[:8]}"
        # A socket's path is limited to about 100 bytes, which a relative one keeps within.
        self._tmux = ["tmux", "-u", "-f", os.devnull, "-S", os.path.relpath(address, sandbox.project)]
        line = shlex.join(map(str, command)) + '; echo "exit status $?"; read -r _'
        sandbox.run(*self._tmux, "new-session", "-d", "-x", "160", "-y", "70", line)

    def close(self):
        self._sandbox.run(*self._tmux, "kill-session")

    def screen(self):
        return self._sandbox.run(*self._tmux, "capture-pane", "-p", "-J").stdout

    def press(self, key):
        time.sleep(0.4)  # clients ignore a key that follows a prompt at once, or take it as part of a paste
        self._sandbox.run(*self._tmux, "send-keys", key)

    def type(self, text):
        self._sandbox.run(*self._tmux, "send-keys", "-l", text)
        self.wait_until(lambda: self._has_in_its_box(text))
        self.press("Enter")
        self.wait_until(lambda: not self._has_in_its_box(text))

    def wait_for(self, text):
        self.wait_until(lambda: text in self.screen())

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            assert time.monotonic() < deadline, f"Still waiting. The screen:\n{self.screen()}"
            time.sleep(0.2)

    def _has_in_its_box(self, text):
        row = int(self._sandbox.run(*self._tmux, "display-message", "-p", "#{cursor_y}").stdout)
        return (
            text.strip() in self._sandbox.run(*self._tmux, "capture-pane", "-p", "-S", row, "-E", row).stdout
        )
