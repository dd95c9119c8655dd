"""What lies between here and a server: proxies, and connections that fail."""

import ipaddress
import ssl
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from agirace.models.attempts import Failure

_NEVER_CONNECTED = aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError | aiohttp.ClientHttpProxyError


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def proxy_for(url: URL) -> str | None:
    """The proxy that the environment names. aiohttp's `trust_env` would also send passwords from ~/.netrc."""
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or is_loopback(url.host or "") or proxy_bypass(url.host_port_subcomponent or ""):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def connection_failure(error: BaseException, *, unsent: bool = False) -> Failure:
    """The SDKs' aiohttp transports call every dropped connection a connect error, so aiohttp's own error decides."""
    causes = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    if certificate := next((each for each in causes if isinstance(each, ssl.SSLCertVerificationError)), None):
        return Failure("certificate", str(certificate), lost=False)
    if own := next((each for each in causes if isinstance(each, aiohttp.ClientError)), None):
        error, unsent = own, isinstance(own, _NEVER_CONNECTED)
    return Failure("down", f"{type(error).__name__}: {error}", lost=not unsent)
