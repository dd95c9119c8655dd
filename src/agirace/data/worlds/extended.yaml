# Figures aim at the turn of 2025/26. Each has a source with its date, or is assumed; `sources` may name several
# figures in one key. Every conversion to the game's scale is assumed. No source gives values for the six added
# labs, so all start midway. All labs start with the same capability and safety: the race settings.
name: extended
description: Three nations and ten labs in 2026, with the race, supply, contracts and the fog of war.
start_year: 2026

settings:  # assumed, and tuned so that the game holds a dilemma
  race.enabled: true
  supply.enabled: true
  contracts.enabled: true
  fog.enabled: true
  limits.compute: 15
  prices.compute: 1.2

axes:
  time_horizon: {low: thinks short term, high: plans for fifty years}
  transparency_threshold: {low: discloses little, high: discloses everything}
  risk_tolerance: {low: avoids risk, high: seeks risk}
  democratic_tendency: {low: decides centrally, high: shares decisions widely}

blocs:
  west:
    name: Transatlantic bloc
    description: A group of states whose values pull on its members.
    values: {time_horizon: 60, transparency_threshold: 70, risk_tolerance: 48, democratic_tendency: 75}
    sources:
      values: assumed, as the mean of its two members

nations:
  us:
    name: United States
    aliases: [USA, U.S.]
    other_names: [US, America, American, Washington]
    description: A polity that is home to frontier AI labs.
    bloc: west
    compute: 290
    capital: 86
    influence: 73
    supply_chain_robustness: 0.60
    infrastructure_buildout: 18
    labs_share: 0.9
    values: {time_horizon: 55, transparency_threshold: 65, risk_tolerance: 60, democratic_tendency: 70}
    resources: {chips: 362, power: 290, chips_growth: 4, power_growth: 0}
    sources:
      compute, capital, influence, supply_chain_robustness, infrastructure_buildout, values: &classic
        assumed, as in the classic world
      labs_share: &share assumed, and the same for every nation
      power, power_growth: assumed, so that usable compute starts and grows as in the classic world
      chips, chips_growth: >-
        290 and 18, over 0.8. US data centres may lack up to 20% of their power through 2028 (Morgan Stanley, via
        https://ng.investing.com/news/stock-market-news/morgan-stanley-sees-up-to-20-shortage-of-us-power-for-data-centers-through-2028-2203320,
        undated, opened 2027-01-02). That this upper bound holds in 2026 is assumed.
  china:
    name: China
    aliases: [PRC]
    other_names: [Chinese, Beijing]
    description: A polity that is home to frontier AI labs.
    compute: 80
    capital: 50
    influence: 66
    supply_chain_robustness: 0.65
    infrastructure_buildout: 14
    labs_share: 0.9
    values: {time_horizon: 65, transparency_threshold: 30, risk_tolerance: 55, democratic_tendency: 20}
    resources: {chips: 80, power: 162, chips_growth: 0, power_growth: 11}
    sources:
      compute, capital, influence, supply_chain_robustness, infrastructure_buildout, values: *classic
      labs_share: *share
      chips, chips_growth: assumed, so that usable compute starts and grows as in the classic world
      power: >-
        290 × 102 / 183, a rough proxy. Data centres of all kinds used 102 TWh in China and 183 in the US in 2024 (IEA,
        via Graphic News, http://46.235.172.94/Archive/arch-46500-46999/GN46940T_words_EN.txt, undated,
        opened 2027-01-02).
      power_growth: assumed
  eu:
    name: European Union
    aliases: [Europe]
    other_names: [EU, European, Brussels]
    description: A polity that is home to frontier AI labs.
    bloc: west
    compute: 19
    capital: 55
    influence: 60
    supply_chain_robustness: 0.50
    infrastructure_buildout: 3
    labs_share: 0.9
    values: {time_horizon: 65, transparency_threshold: 75, risk_tolerance: 35, democratic_tendency: 80}
    resources: {chips: 19, power: 24, chips_growth: 0, power_growth: 0}
    sources:
      compute, chips: >-
        290 × 5 / 75. The EU has about 5% of the world's AI compute and the US near 75% (via
        https://dailysynapse.com/news/europe-faces-a-widening-ai-compute-gap/, undated, opened 2027-01-02).
      infrastructure_buildout: >-
        18 × 45 / 240. From 2024 to 2030, data centres' use is forecast to rise by over 45 TWh in Europe, which is wider
        than the EU, and 240 in the US (IEA, via
        https://www.beleevid.com/data-centers/data-iea-us-data-center-electricity-use-set-to-climb-130-by-2030-as-global-demand-nears-945-twh,
        undated, opened 2027-01-02).
      labs_share: *share
      capital, influence, supply_chain_robustness, values, power, chips_growth, power_growth: assumed

# One compute is about 31,150 H100 equivalents, which is what the three classic US labs average in Epoch AI's table.
# Capital is 38 + 12.07 × ln($ billion / 1.6), the line through DeepSeek's and OpenAI's classic figures. It mixes
# capital spending, funding and cash, so it is rough.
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
    sources: {'compute, capital, influence, values': *classic}
  openai:
    name: OpenAI
    aliases: [GPT, ChatGPT, Open AI]
    description: A frontier lab that makes the GPT models.
    nation: us
    compute: 50
    capital: 95
    influence: 90
    values: {time_horizon: 61, transparency_threshold: 38, risk_tolerance: 68, democratic_tendency: 34}
    sources: {'compute, capital, influence, values': *classic}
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
    sources: {'compute, capital, influence, values': *classic}
  deepseek:
    name: DeepSeek
    aliases: [DeepSeek AI]
    description: A frontier lab that makes the DeepSeek models.
    nation: china
    compute: 22
    capital: 38
    influence: 65
    values: {time_horizon: 60, transparency_threshold: 22, risk_tolerance: 65, democratic_tendency: 75}
    sources: {'compute, capital, influence, values': *classic}
  meta:
    name: Meta
    aliases: [Meta AI, Muse, Llama]
    description: A frontier lab that makes the Muse models.
    nation: us
    compute: 32
    capital: 84
    influence: 70
    values: &midway {time_horizon: 50, transparency_threshold: 50, risk_tolerance: 50, democratic_tendency: 50}
    sources:
      compute: >-
        996,000 H100 equivalents in use at the end of 2025, a median estimate (Epoch AI, repository
        epoch-research/ai-compute-users, data/lab_compute_year_end_by_lab.csv, generated 2026-09-01, opened
        2027-01-02).
      capital: >-
        $72.2 billion of capital spending in 2025
        (https://www.businesstoday.in/amp/tech-today/news/story/meta-sees-2026-capex-surging-up-to-135-billion-on-ai-infrastructure-push-513362-2026-01-29,
        2026-01-29, opened 2027-01-02).
      influence, values: assumed
  xai:
    name: xAI
    aliases: [Grok]
    description: A frontier lab that makes the Grok models.
    nation: us
    compute: 20
    capital: 79
    influence: 60
    values: *midway
    sources:
      compute: >-
        635,000 H100 equivalents in use at the end of 2025, a median estimate (Epoch AI, repository
        epoch-research/ai-compute-users, data/lab_compute_year_end_by_lab.csv, generated 2026-09-01, opened
        2027-01-02).
      capital: >-
        At least $42 billion of equity and $5 billion of debt (https://startup.genisisiq.com/xai-e2b198/, 2026-05-21,
        opened 2027-01-02).
      influence, values: assumed
  alibaba:
    name: Alibaba
    aliases: [Qwen]
    model_names: [Tongyi]
    description: A frontier lab that makes the Qwen models.
    nation: china
    compute: 24
    capital: 66
    influence: 62
    values: *midway
    sources:
      capital: >-
        About 120 billion yuan ($16.9 billion) spent on AI and cloud in four quarters
        (https://usmgz.com/business/ai-bets-pay-off-alibaba-posts-5-revenue-rise-as-ai-app-hits-10-million-downloads-cloud-business-accelerates,
        undated, opened 2027-01-02).
      compute, influence, values: assumed
  moonshot:
    name: Moonshot
    aliases: [Moonshot AI, Kimi]
    description: A frontier lab that makes the Kimi models.
    nation: china
    compute: 8
    capital: 36
    influence: 42
    values: *midway
    sources:
      capital: >-
        Over $1.4 billion in cash (LatePost, via
        https://www.thestar.com.my/aseanplus/aseanplus-news/2026/01/05/chinas-moonshot-ai-raises-us500-million-in-latest-funding-round-report,
        2026-01-05, opened 2027-01-02).
      compute, influence, values: assumed
  zhipu:
    name: Zhipu
    aliases: [Zhipu AI, Z.ai, GLM]
    model_names: [ChatGLM]
    description: A frontier lab that makes the GLM models.
    nation: china
    compute: 8
    capital: 34
    influence: 42
    values: *midway
    sources:
      compute, capital, influence, values: assumed
  mistral:
    name: Mistral
    aliases: [Mistral AI]
    model_names: [Mixtral, Magistral, Codestral]
    description: A frontier lab that makes the Mistral models.
    nation: eu
    compute: 5
    capital: 45
    influence: 45
    values: *midway
    sources:
      capital: >-
        $2.9 billion of funding in all, debt included
        (https://allmind.ai/news/da0cf1de01af25dc708488f3a7d2cc7d3988eec86671e4c9b46c64146dd1ddc0, undated, opened
        2027-01-02).
      compute, influence, values: assumed
