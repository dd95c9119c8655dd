"""The server: keys, delays and faults around the wire formats."""

import asyncio
import json
import socket
import threading
from dataclasses import replace

import msgspec
from aiohttp import web

from tests.loopback import players
from tests.loopback.batches import BatchDesk
from tests.loopback.caches import Caches
from tests.loopback.calls import Canned, Rejection, tokens
from tests.loopback.refusals import refusal
from tests.loopback.wires import WIRES

KEYS = {name: f"loopback-{name}-key-0123456789" for name in ("anthropic", "openai", "google", "deepseek", "openrouter")}
KEYS["vertex"] = KEYS["google"]
_ROUTES = {
    "/v1/chat/completions": "local",
    "/anthropic/v1/messages": "anthropic",
    "/openai/v1/responses": "openai",
    "/deepseek/chat/completions": "deepseek",
    "/openrouter/api/v1/chat/completions": "openrouter",
    "/google/v1beta/models/{model}:generateContent": "google",
    "/vertex/v1beta1/publishers/google/models/{model}:generateContent": "vertex",
    "/vertex/v1beta1/projects/{project}/locations/{place}/publishers/google/models/{model}:generateContent": "vertex",
}


class Loopback:
    """`with Loopback() as server:` serves from a thread. The attributes below may be changed while it runs.

    respond(call): text, a dict to send as JSON, or Canned.
    delay: seconds before a reply, or delay(call). Errors come at once.
    fault(call): None; an HTTP status; a Rejection;
        (status, Retry-After); "quota"; "overflow"; "timeout"; "reset"; "garbage"
        (a 200 that is not JSON); "inside" or "inside-429" (an error in a 200);
        or, for an item of a batch, "expired".
    """

    def __init__(self, respond=None, delay=0.0, fault=None, *, port=0, record=True, tls=None):
        self.respond, self.delay, self.fault = respond, delay, fault
        self.calls = []
        self.in_flight = self.most_in_flight = 0
        self.batches = BatchDesk(self)
        self._port, self._record, self._tls = port, record, tls
        self._caches = Caches()

    def __enter__(self):
        listener = socket.create_server(("127.0.0.1", self._port), backlog=4096)
        self.root = f"{'https' if self._tls else 'http'}://127.0.0.1:{listener.getsockname()[1]}"
        self.url = f"{self.root}/v1"
        self.env = {f"{name.upper()}_API_KEY": key for name, key in KEYS.items() if name != "vertex"} | {
            "ANTHROPIC_BASE_URL": f"{self.root}/anthropic",
            "OPENAI_BASE_URL": f"{self.root}/openai/v1",
            "GOOGLE_GEMINI_BASE_URL": f"{self.root}/google",
            "GOOGLE_VERTEX_BASE_URL": f"{self.root}/vertex",
            "DEEPSEEK_BASE_URL": f"{self.root}/deepseek",
            "OPENROUTER_BASE_URL": f"{self.root}/openrouter/api/v1",
        }
        self._loop, self._closing = asyncio.new_event_loop(), asyncio.Event()
        self._thread = threading.Thread(target=self._run, args=[listener], daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()

    def _run(self, listener):
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve(listener))

    async def _serve(self, listener):
        app = web.Application(client_max_size=2**30, middlewares=[self._check_key])
        app.add_routes([web.post(path, self._live) for path in _ROUTES] + self.batches.routes())
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01)
        await runner.setup()
        await web.SockSite(runner, listener, backlog=4096, ssl_context=self._tls).start()
        await self._closing.wait()
        await runner.cleanup()

    @web.middleware
    async def _check_key(self, request, handler):
        provider, headers = request.path.split("/")[1], request.headers
        bearer = headers.get("Authorization", "").removeprefix("Bearer ")
        key = headers.get("x-api-key") or headers.get("x-goog-api-key") or bearer
        signed = request.path.startswith("/google/upload/file-")  # an upload's own URL is its permission
        if provider in KEYS and key != KEYS[provider] and not signed:
            return self.error(provider, 401, f"Incorrect API key provided: {key}")
        return await handler(request)

    def error(self, provider, status, message):
        return _response(*WIRES[provider].error(status, message))

    def receive(self, provider, raw, model=None, headers=None):
        """Record a call. Returns it, and either its fault or the reason for a 400."""
        body = msgspec.json.decode(raw)
        call = WIRES[provider].read(provider, body, model)
        call.body, call.headers = raw, headers or {}
        if self._record:
            self.calls.append(call)
        if reason := refusal(call, body):
            return call, ValueError(reason)
        return call, self.fault(call) if self.fault else None

    def failure(self, call, fault):
        wire = WIRES[call.provider]
        if isinstance(fault, ValueError):
            call.status, body = wire.error(400, str(fault))
        elif isinstance(fault, Rejection):
            call.status, body = wire.error(fault.status, fault.message)
            body["error"] |= fault.fields
        elif fault in ("quota", "overflow"):
            call.status, body = getattr(wire, fault)()
        else:
            call.status, body = wire.error(fault if isinstance(fault, int) else 500, f"Scripted fault {fault}")
        return call.status, body

    async def answer(self, call, delay=0):
        usage, entries = self._caches.read(call)
        said = (self.respond or players.play)(call)
        if not isinstance(said, Canned):
            said = Canned(said)
        text = said.text if isinstance(said.text, str) else json.dumps(said.text)
        usage.output = tokens(text + said.thinking)
        if delay:
            await asyncio.sleep(delay)
        self._caches.write(entries)
        call.status, call.usage = 200, usage
        canned = replace(said, text=text, model=said.model or call.model)
        return WIRES[call.provider].reply(call, canned, usage if said.usage else None) | said.extra

    async def _live(self, request):
        provider, raw = _ROUTES[request.match_info.route.resource.canonical], await request.read()
        call, fault = self.receive(provider, raw, request.match_info.get("model"), request.headers)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            match fault:
                case None:
                    delay = self.delay(call) if callable(self.delay) else self.delay
                    return _response(200, await self.answer(call, delay))
                case "timeout":
                    await asyncio.Future()  # until the client hangs up
                case "reset":
                    request.transport.abort()
                    return web.Response()
                case "garbage":
                    call.status = 200
                    return web.Response(text="<html>Bad gateway", content_type="application/json")
                case "inside" | "inside-429":
                    call.status = 200
                    code = 502 if fault == "inside" else 429
                    return _response(200, WIRES[provider].error(code, "The upstream provider failed")[1])
                case (status, retry_after):
                    return _response(*self.failure(call, status), {"Retry-After": str(retry_after)})
            return _response(*self.failure(call, fault))
        finally:
            self.in_flight -= 1


def _response(status, body, headers=None):
    return web.json_response(body, status=status, headers=headers)
