"""A server on 127.0.0.1 that speaks every provider's wire format. Its replies are scripted."""

from tests.loopback.calls import Call, Canned, Rejection
from tests.loopback.server import Loopback

__all__ = ["Call", "Canned", "Loopback", "Rejection"]
