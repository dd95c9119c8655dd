"""The prefixes that make a seat's spec a language model's."""

PROVIDERS = ("anthropic", "openai", "google", "vertex", "deepseek", "openrouter", "local")
