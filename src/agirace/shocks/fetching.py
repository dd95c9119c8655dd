"""Fetch a URL that the user named, within limits on time, size and redirects."""

import asyncio

import aiohttp
from yarl import URL

from agirace import __version__
from agirace.errors import BadInput
from agirace.models.network import proxy_for

SECONDS = 20.0  # for the whole fetch, so that a server cannot stretch it by sending a byte at a time
MAX_REDIRECTS = 5
_SAVE_IT = "Check the address, or save the page and give the file."


async def fetch(url: str, max_bytes: int) -> bytes:
    if url.partition(":")[0].casefold() not in ("http", "https"):
        raise BadInput(f"{url}: only http and https addresses are fetched. Give such an address, or a file's path.")
    headers = {"User-Agent": f"agirace/{__version__}"}
    try:
        async with asyncio.timeout(SECONDS), aiohttp.ClientSession(headers=headers) as session:
            return await _follow(session, url, max_bytes)
    except TimeoutError:
        raise BadInput(f"{url}: took longer than the limit of {SECONDS:g} seconds. {_SAVE_IT}") from None
    except BadInput:
        raise
    except (aiohttp.ClientError, ValueError) as error:
        raise BadInput(f"{url}: cannot be fetched ({type(error).__name__}: {error}). {_SAVE_IT}") from None


async def _follow(session: aiohttp.ClientSession, url: str, max_bytes: int) -> bytes:
    named = place = URL(url)
    for _ in range(MAX_REDIRECTS + 1):
        async with session.get(place, allow_redirects=False, proxy=proxy_for(place)) as response:
            if response.status == 200:
                content = bytearray()
                async for piece in response.content.iter_chunked(2**16):  # already decompressed
                    content += piece
                    if len(content) > max_bytes:
                        raise BadInput(
                            f"{url}: larger than the limit of {max_bytes / 1e6:g} MB. Save the article alone."
                        )
                return bytes(content)
            if response.status // 100 != 3 or "Location" not in response.headers:
                raise BadInput(f"{url}: the server answered HTTP {response.status}. {_SAVE_IT}")
            place = place.join(URL(response.headers["Location"]))
        # What is fetched goes on to a model, so a page must not be able to steer the fetch to another machine.
        if place.scheme not in ("http", "https") or _site(place) != _site(named):
            raise BadInput(f"{url}: redirects to another site, {str(place)[:300]}. If you trust it, give that address.")
    raise BadInput(f"{url}: redirects more than {MAX_REDIRECTS} times. {_SAVE_IT}")


def _site(url: URL) -> tuple[str, int | None]:
    return (url.host or "").removeprefix("www."), None if url.is_default_port() else url.port
