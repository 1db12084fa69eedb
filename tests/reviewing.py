"""The review page, served in this process or by the installed command, and requests to it."""

import html
import http.client
import json
import re
import socket
import threading
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import urlsplit

import uvicorn

from arc.review import Door, application

ADDRESS = r"http://127\.0\.0\.1:\d+/[0-9a-f]{32}/"


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def code(self):
        return json.loads(self.text)["error"]["code"]


class Site:
    def __init__(self, url):
        self.url = url
        self.host, self.root = urlsplit(url).netloc, urlsplit(url).path

    def ask(self, path, body=None, **headers):
        """`path` is below the secret, unless it starts with a slash."""
        connection = http.client.HTTPConnection(self.host, timeout=60)
        sent = {name.replace("_", "-"): value for name, value in headers.items() if value is not None}
        connection.request(
            "POST" if body else "GET", path if path[:1] == "/" else self.root + path, body, sent
        )
        response = connection.getresponse()
        answer = Answer(response.status, response.headers, response.read().decode())
        connection.close()
        return answer

    def page(self, task=None):
        answer = self.ask(f"tasks/{task}" if task else "")
        assert answer.status == 200, answer.text
        return answer.text

    def digest(self, task):
        return re.search(r'data-digest="(\w*)"', self.page(task))[1]

    def decide(self, task, verb="approve", headers=None, **fields):
        body = json.dumps({"verb": verb, "digest": fields.get("digest") or self.digest(task), **fields})
        return self.ask(f"tasks/{task}", body, **{"origin": f"http://{self.host}", **(headers or {})})

    def draft(self, task, **draft):
        return self.ask(f"tasks/{task}/draft", json.dumps(draft), origin=f"http://{self.host}")


def words(markup):
    markup = re.sub(r"<button[^>]*add-comment.*?</button>", " ", markup.replace("</td>", " "))
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())


def section(page, name):
    return re.search(rf'<section id="{name}">(.*?)</section>', page, re.DOTALL)[1]


@contextmanager
def served(repo):
    """As a person starts it, without the cost of a new process."""
    door = Door(application(repo.store, may_decide=True))
    server = uvicorn.Server(uvicorn.Config(door, log_config=None, lifespan="off", ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        site = Site(f"http://127.0.0.1:{listener.getsockname()[1]}/{door.secret}/")
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield site
        finally:
            server.should_exit = True
            thread.join(30)


@contextmanager
def at_terminal(repo, *options, env=None):
    """The site, and the terminal in which `arc review` runs."""
    terminal = repo.terminal("review", *options, env=env)
    try:
        terminal.expect(ADDRESS)
        yield Site(terminal.after), terminal
    finally:
        terminal.close(force=True)


def at_plan_gate(repo, **plan):
    task = repo.drafted(**plan)
    repo.project.submit(task)
    return task


def submit_work(repo, task):
    repo.implement(task)
    repo.project.submit(task)
