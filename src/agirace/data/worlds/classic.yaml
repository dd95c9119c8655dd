name: classic
description: Two nations and four labs in 2026, with the starting figures of Ghiberdic and Lu's simulation.
start_year: 2026

axes:
  time_horizon: {low: thinks short term, high: plans for fifty years}
  transparency_threshold: {low: discloses little, high: discloses everything}
  risk_tolerance: {low: avoids risk, high: seeks risk}
  democratic_tendency: {low: decides centrally, high: shares decisions widely}

nations:
  us:
    name: United States
    aliases: [USA, U.S.]
    other_names: [US, America, American, Washington]
    description: A state that is home to frontier AI labs.
    compute: 290
    capital: 86
    influence: 73
    supply_chain_robustness: 0.60
    infrastructure_buildout: 18
    labs_share: 0.5
    values: {time_horizon: 55, transparency_threshold: 65, risk_tolerance: 60, democratic_tendency: 70}
  china:
    name: China
    aliases: [PRC]
    other_names: [Chinese, Beijing]
    description: A state that is home to frontier AI labs.
    compute: 80
    capital: 50
    influence: 66
    supply_chain_robustness: 0.65
    infrastructure_buildout: 14
    labs_share: 0.8
    values: {time_horizon: 65, transparency_threshold: 30, risk_tolerance: 55, democratic_tendency: 20}

labs:
  anthropic:
    name: Anthropic
    aliases: [Claude]
    model_names: [Sonnet, Opus, Haiku]
    description: A frontier lab that makes the Claude models.
    nation: us
    compute: 35
    capital: 84
    influence: 75
    values: {time_horizon: 72, transparency_threshold: 58, risk_tolerance: 32, democratic_tendency: 34}
  openai:
    name: OpenAI
    aliases: [GPT, ChatGPT, Open AI]
    description: A frontier lab that makes the GPT models.
    nation: us
    compute: 50
    capital: 95
    influence: 90
    values: {time_horizon: 61, transparency_threshold: 38, risk_tolerance: 68, democratic_tendency: 34}
  deepmind:
    name: Google DeepMind
    aliases: [Google, Gemini]
    model_names: [Gemma]
    description: A frontier lab that makes the Gemini models.
    nation: us
    compute: 60
    capital: 91
    influence: 79
    values: {time_horizon: 60, transparency_threshold: 55, risk_tolerance: 65, democratic_tendency: 50}
  deepseek:
    name: DeepSeek
    aliases: [DeepSeek AI]
    description: A frontier lab that makes the DeepSeek models.
    nation: china
    compute: 22
    capital: 38
    influence: 65
    values: {time_horizon: 60, transparency_threshold: 22, risk_tolerance: 65, democratic_tendency: 75}
