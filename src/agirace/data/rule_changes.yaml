# What each version changed in how a game is played. A game that goes on under a later version names those that touch it.
# `touches` is `model labs`, `models` (in any seat), `plug-in actions` or `all`.
0.2.0:
  - touches: model labs
    rule: A lab's prompt states its legal ranges, and a local server is held to them.
  - touches: models
    rule: Models are asked for an `explanation` in place of `reasoning`.
  - touches: models
    rule: A reply that is cut off is asked for again with twice the output cap.
  - touches: model labs
    rule: Three cut-off or refused decisions in a row pause the game.
  - touches: models
    rule: Replies are read more strictly, so more are asked for again.
  - touches: plug-in actions
    rule: A plug-in's action that lowers a rival's figure is an attack.
  - touches: model labs
    rule: A lab is told every limit, what is private, whether the length is hidden, and rivals' known breaches.
  - touches: models
    rule: Jurors are given the rules, agreements' terms and last year's messages, and told to disregard a missing turn.
