description: Do the labs do better with the cast's models than with their predecessors, before the same jurors?
factors:
  generation:
    older:
      # Used only for models that the cast names. --older replaces this list.
      older:
        anthropic:claude-sonnet-5-6: anthropic:claude-sonnet-5-5
        openai:gpt-6.2-sol: openai:gpt-6.1-sol
        google:gemini-4-neon: google:gemini-3.8-flash
        # DeepSeek routes deepseek-v4-flash to deepseek-flash. The larger Pro is all that it still serves of V4.
        deepseek:deepseek-flash: deepseek:deepseek-v4-pro
        scripted: scripted:idle
    newer: {}
replicates: 20
outcomes: [delta, alignment, prosperity]
