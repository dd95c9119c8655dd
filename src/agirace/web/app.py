"""Put the app together."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from functools import cache
from hashlib import sha256
from pathlib import Path

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.telemetry import TelemetryConfig
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import Response

from agirace.errors import BadInput, Paused
from agirace.reports.assets import MEDIA_TYPES, asset
from agirace.web import explore, hosting, playing, scenarios, setups
from agirace.web.exchange import HERE, Remarks, page
from agirace.web.guard import Guard, host_only
from agirace.web.lobby import Lobby

_OWN_ASSETS = {path.name: path for path in (HERE / "static").iterdir()}
_SWEEP_SECONDS = 60
# Addresses hold tokens, and bodies hold secrets.
_NO_TELEMETRY: TelemetryConfig = {"tracing": False, "metrics": False, "logs": False, "auto_configure": False}


def create_app(root: Path, *, hosts: Iterable[str] = ()) -> FastAPI:
    """Serves the runs in `root` under loopback names and `hosts`. `app.state.host_token` signs the host in."""
    lobby = Lobby(root)

    async def sweep() -> None:
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            lobby.unload_idle()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        sweeping = asyncio.create_task(sweep())
        yield
        sweeping.cancel()
        await lobby.close()

    app = FastAPI(lifespan=lifespan, openapi_url=None, telemetry=_NO_TELEMETRY)
    app.state.lobby, app.state.host_token = lobby, lobby.tokens.host_token
    app.state.shared = False  # whether other computers can reach it
    app.add_middleware(Guard, token=lobby.tokens.host_token, hosts=hosts)
    for trouble in (HTTPException, BadInput, Paused, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(trouble, _explain)
    app.get("/assets/{name}")(_serve_asset)
    app.include_router(playing.router)
    for router in (hosting.router, setups.router, scenarios.router, explore.router(root)):
        app.include_router(router, dependencies=[Depends(host_only)])
    return app


async def _explain(request: Request, error: Exception) -> Response:
    status, message = (503 if isinstance(error, Paused) else 400), str(error)
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        message = "; ".join(f"{problem['loc'][-1]}: {problem['msg']}" for problem in error.errors())
    if request.method == "GET":
        return page(request, "error.html", status, status=status, message=message)
    response = Remarks({"": message}).send()
    response.status_code = status
    return response


@cache
def _asset(name: str) -> tuple[bytes, str]:
    content = _OWN_ASSETS[name].read_bytes() if name in _OWN_ASSETS else asset(name).encode()
    return content, f'"{sha256(content).hexdigest()[:16]}"'


def _serve_asset(request: Request, name: str) -> Response:
    if name not in MEDIA_TYPES and name not in _OWN_ASSETS:
        raise HTTPException(404)
    content, tag = _asset(name)
    headers = {"etag": tag, "cache-control": "no-cache"}
    if request.headers.get("if-none-match") == tag:
        return Response(None, 304, headers)
    return Response(content, 200, headers, "text/css" if name.endswith(".css") else "text/javascript")
