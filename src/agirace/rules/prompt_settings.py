"""The settings for what a model is told."""

from typing import Literal

from pydantic import Field

from agirace.validation import Form, Whole


class PromptSettings(Form):
    names: Literal["real", "invented"] = Field(
        default="real", description="What models call labs and nations: real or invented. Records keep the real ids."
    )
    persona: bool = Field(
        default=True, description="Whether a lab is told to play its part, and prompts show the labs' values."
    )
    objective: str = Field(default="", max_length=20_000, description="What every lab is told to aim for.")
    history: Whole = Field(
        default=1,
        ge=1,
        le=100,
        description="Past years that a lab sees in full. Above 1, it also sees its own moves in the 20 before those.",
    )
    notebook: bool = Field(default=False, description="Whether a lab keeps notes that no other seat reads.")
    kept_characters: Whole = Field(
        default=3000, ge=100, le=100_000, description="The length of a notebook, and of an explanation in the history."
    )
