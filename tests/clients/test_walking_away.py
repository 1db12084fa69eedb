import pytest
from drivers import DRIVERS
from walking_away import REQUEST, walk_away

pytestmark = [pytest.mark.clients, pytest.mark.parametrize("client", DRIVERS, indirect=True)]


def test_one_approval_in_another_terminal_ends_in_a_pull_request(client, packages):
    walk = walk_away(client, packages.arc)
    assert (walk.typed, walk.decisions) == (1 if client.name == "gemini" else 0, 1)
    assert "hello" in walk.remote.git("show", "topic:src/greet.py") and "It says hello" in walk.pull_request
    heard = client.model.heard()
    assert heard.count("The person is away") == 2 * (2 if client.name == "claude" else 1)  # it repeats each
    if client.name != "gemini":  # it cannot be woken, and its hook is not told that a command was typed
        assert heard.count("The person approved") == 1
        [request] = client.repo.path.glob(".arc/local/requests/*")
        assert request.read_text() == REQUEST
