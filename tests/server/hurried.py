"""The real server, with its minutes shortened to a second."""

from arc.server import runs, serve

if __name__ == "__main__":
    runs.WAIT_SECONDS_IN.clear()
    runs.WAIT_SECONDS, runs.PROGRESS_SECONDS = 1, 0.1
    serve(None)
