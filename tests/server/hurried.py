"""The real server, with its minutes shortened to a second."""

from arc.clients import CLIENTS, OTHER
from arc.server import runs, serve

if __name__ == "__main__":
    for client in (*CLIENTS.values(), OTHER):
        client.call_seconds = 1
    runs.PROGRESS_SECONDS = 0.1
    serve(None)
