"""A model that says what a test tells it to, in the wire format of each client."""

import json
import threading
import uuid
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Call(NamedTuple):
    tool: str
    arguments: dict | str  # a string is the input of a free-form tool
    namespace: str | None = None


class ScriptedModel:
    """Answers each turn with the next step: a Call, or a function of no arguments that returns one."""

    def __init__(self, listener):
        self.steps = deque()
        self.requests = []
        self.results = []  # what the client reported for each call, in order
        self.plays = 0
        self._calls = 0
        self._server = ThreadingHTTPServer(listener.getsockname(), _Handler, bind_and_activate=False)
        self._server.socket.close()
        self._server.socket = listener
        self._server.model = self
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def play(self, *steps):
        self.steps = deque(steps)
        self.requests, self.results, self._calls = [], [], 0
        self.plays += 1

    @property
    def last_words(self):
        """Different in each play, so that a test can wait for them on a screen that shows earlier ones."""
        return f"Script {self.plays} is finished."

    def heard(self):
        """All the text that the model was sent in its latest turn."""
        return "\n".join(_strings(self.requests[-1])) if self.requests else ""

    def turn(self, request, last_result):
        # Codex's code-mode models get their tools as a part of the input.
        tools = request.get("tools") or any("tools" in item for item in request.get("input", ()))
        if not tools or "format" in request.get("text", ()):  # a title or a summary is wanted
            return None
        self.requests.append(request)
        if len(self.results) < self._calls:
            self.results.append("\n".join(_strings(last_result(request))))
        if not self.steps:
            return None
        step = self.steps.popleft()
        self._calls += 1
        return step() if callable(step) else step


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _last(items):
    return next(reversed(list(items)), None)


def _anthropic(model, request, call_id):
    def last_result(request):
        blocks = (b for m in request["messages"] if isinstance(m["content"], list) for b in m["content"])
        return _last(block["content"] for block in blocks if block["type"] == "tool_result")

    if call := model.turn(request, last_result):
        block = {"type": "tool_use", "id": call_id, "name": call.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": model.last_words}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": call_id, "type": "message", "role": "assistant", "content": [], "usage": usage}
    return [
        {"type": "message_start", "message": message | {"model": request["model"]}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use" if call else "end_turn"},
            "usage": usage,
        },
        {"type": "message_stop"},
    ]


def _responses(model, request, call_id):
    def last_result(request):
        return _last(item["output"] for item in request["input"] if "output" in item)

    call = model.turn(request, last_result)
    if not call:
        item = {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": model.last_words}],
        }
    elif isinstance(call.arguments, str):
        item = {"type": "custom_tool_call", "call_id": call_id, "name": call.tool, "input": call.arguments}
    else:
        item = {"type": "function_call", "call_id": call_id, "name": call.tool, "namespace": call.namespace}
        item["arguments"] = json.dumps(call.arguments)
    return [
        {"type": "response.created", "response": {"id": call_id}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": call_id}},
    ]


def _chat(model, request, call_id):
    def last_result(request):
        return _last(message["content"] for message in request["messages"] if message["role"] == "tool")

    delta = {"role": "assistant", "content": model.last_words}
    if call := model.turn(request, last_result):
        if isinstance(call.arguments, str):
            made = {"type": "custom", "custom": {"name": call.tool, "input": call.arguments}}
        else:
            made = {
                "type": "function",
                "function": {"name": call.tool, "arguments": json.dumps(call.arguments)},
            }
        delta = {"role": "assistant", "tool_calls": [{"index": 0, "id": call_id, **made}]}
    choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if call else "stop"}
    return [
        {"id": call_id, "object": "chat.completion.chunk", "model": request["model"], "choices": [choice]}
    ]


def _gemini(model, request, call_id):
    def last_result(request):
        parts = (part for content in request["contents"] for part in content["parts"])
        return _last(part["functionResponse"]["response"] for part in parts if "functionResponse" in part)

    call = model.turn(request, last_result)
    part = (
        {"functionCall": {"name": call.tool, "args": call.arguments}} if call else {"text": model.last_words}
    )
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


_FORMATS = {
    "/messages": _anthropic,
    "/responses": _responses,
    "/chat/completions": _chat,
    ":streamGenerateContent": _gemini,
}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        path = self.path.partition("?")[0]
        answer = next((answer for ending, answer in _FORMATS.items() if path.endswith(ending)), None)
        if answer is None:
            self.send_error(404)
            return
        events = answer(self.server.model, json.loads(body), f"call_{uuid.uuid4().hex}")
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass
