"""A job is any work that spends or resumes."""

from dataclasses import dataclass

from agirace.game.journal import Journal
from agirace.models.gateway import Gateway


@dataclass
class Job:
    gateway: Gateway
    journal: Journal
