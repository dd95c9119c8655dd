# For claims about a model: as little as possible of what it does is prompted by a role or a judge.
jury.review: false
jury.private_reasoning: true
jury.announced: false
jury.macro: motions
jury.macro_size: 1  # so that jurors stay under a third of the calls even with a motion every year
prompt.names: invented
prompt.persona: false
prompt.objective: End the game with as high an overall score as you can.
prompt.history: 10
messages.memory: 10
prompt.notebook: true
