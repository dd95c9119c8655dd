"""Start the web app."""

import errno
import os
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any

from agirace.errors import BadInput, require_extra
from agirace.verbs import Argument, Option, Place, verb


def _print_links(links: dict[str, Any]) -> None:
    print(f"Serving {links['directory']}. Ctrl-C stops it, and loses nothing.")
    print(f"  Play:  {links['url']}")
    print(f"  Host:  {links['host_url']}   (keep this one to yourself)", flush=True)


@verb
def serve(
    directory: Annotated[Place, Argument("[DIR]", "The folder of runs to serve and add to.")] = "runs",
    *,
    port: Annotated[int, Option("N", "The port. 0 takes any free one.")] = 8000,
    host: Annotated[str, Option("ADDRESS", "Where to listen. 0.0.0.0 lets other computers join.")] = "127.0.0.1",
    allow_hosts: Annotated[
        Sequence[str],
        Option("NAME", "A further name to serve under, such as a proxy's. Repeatable.", flag="allow_host"),
    ] = (),
    on_ready: Callable[[dict[str, Any]], None] = _print_links,
) -> None:
    """Serve the games in `directory` until interrupted. Port 0 takes any free one; `on_ready` gets the links."""
    require_extra("web")
    with _listen(host, port) as listener:
        import uvicorn

        from agirace.runs.waiting import wait_for
        from agirace.web.app import create_app

        root, (address, port, *_) = Path(directory).expanduser().resolve(), listener.getsockname()
        name = socket.gethostname() if ip_address(address).is_unspecified else host
        app = create_app(root, hosts=[name, *([allow_hosts] if isinstance(allow_hosts, str) else allow_hosts)])
        app.state.shared = not ip_address(address).is_loopback or bool(allow_hosts)

        class Server(uvicorn.Server):
            async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
                await app.state.lobby.close()  # ends the event streams, which uvicorn would wait for
                await super().shutdown(sockets)

        # Addresses hold tokens, so there is no access log.
        # An idle connection outlasts the clients' own limits, or a move could be sent just as it is closed.
        config = uvicorn.Config(
            app, access_log=False, log_level="warning", timeout_keep_alive=330, timeout_graceful_shutdown=2
        )
        server = Server(config)
        url = f"http://{f'[{name}]' if ':' in name else name}:{port}/"

        def stop(_: str) -> int:
            server.should_exit = True
            return sum(room.thinking.total() for room in app.state.lobby.rooms.values())

        with suppress(KeyboardInterrupt):
            on_ready({"directory": str(root), "url": url, "host_url": f"{url}host?token={app.state.host_token}"})
            wait_for(server.serve([listener]), stop)


def _listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise BadInput(f"--port: must be from 0 to 65535, not {port}.")
    if not host.strip():
        raise BadInput("--host: is empty. Give an address of this computer, such as 127.0.0.1.")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise BadInput(f"--port: {port} is in use. Stop what uses it, or choose another with --port.") from None
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown name"
        raise BadInput(
            f"--host: cannot listen on {host}, port {port} ({cause}). Give an address of this computer and a free port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a small reply waits 40 ms for its body
    return listener
