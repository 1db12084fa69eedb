"""The review page. Its routes are private: they may change in any release."""

import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from arc.model.errors import ArcError
from arc.review.door import Door
from arc.review.routes import application
from arc.storage.store import Store

_LOOPBACK = "127.0.0.1"


def serve(
    store: Store, port: int, *, may_decide: bool, open_browser: bool, announce: Callable[[str], None]
) -> None:
    """Until it is interrupted. `announce` is given the address, which holds the secret."""
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        message = f"Cannot listen on port {port}: {error.strerror}."
        raise ArcError("port_in_use", message, "Give another with --port, or leave it out.") from None
    origin = f"http://{_LOOPBACK}:{listener.getsockname()[1]}"
    door = Door(application(store, may_decide=may_decide))
    server = uvicorn.Server(uvicorn.Config(door, log_level="error", lifespan="off", ws="none"))
    with listener, suppress(KeyboardInterrupt):
        announce(f"{origin}/{door.secret}/")
        if open_browser:  # in a thread, as some browsers return only when they are closed
            threading.Thread(target=webbrowser.open, args=[f"{origin}/{door.ticket()}"], daemon=True).start()
        server.run([listener])
