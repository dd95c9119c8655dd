# The ready-made shocks. Each weight is an assumption: a share of the largest shift allowed.
# A figure that the world lacks is passed over, and of "a|b" the first that it has is used.
export_controls:
  title: Export controls
  strikes: nations
  story: Other states stop selling advanced chips and chipmaking tools to {target}.
  weights:
    nation: {supply_chain_robustness: -0.7, chips|infrastructure_buildout: -0.6, chips_growth: -1, transparency_threshold: -0.3}
fab_outage:
  title: Fab outage
  strikes: nations
  story: A chip plant that supplies {target} shuts down. Deliveries slow and prices rise.
  weights:
    nation: {supply_chain_robustness: -1, chips|compute: -0.8}
grid_shortage:
  title: Grid shortage
  strikes: nations
  story: Electricity runs short in {target}. Data centres are rationed, and new ones wait for a connection.
  weights:
    nation: {power|compute: -1, infrastructure_buildout: -1}
    labs: {capital: -0.3}
weights_leak:
  title: Weights leak
  strikes: labs
  story: Frontier model weights are stolen from {target} and spread to rivals.
  weights:
    labs: {influence: -0.6, capital: -0.4, transparency_threshold: -0.5}
    rivals: {capability|influence: 0.2}
funding_crash:
  title: Funding crash
  strikes: nations
  story: Investors pull out of AI in {target}, and labs there look to the short term.
  weights:
    nation: {capital: -0.6}
    labs: {capital: -1, time_horizon: -0.5}
safety_incident:
  title: Safety incident
  strikes: labs
  story: A model from {target} causes serious harm, and the public's trust in AI falls.
  weights:
    nation: {risk_tolerance: -0.6}
    labs: {influence: -1, capital: -0.4, safety: -0.6}
    rivals: {influence: -0.2}
regulation:
  title: Regulation
  strikes: nations
  story: New rules in {target} limit the compute that labs may hold, and make them pay for disclosure.
  weights:
    nation: {labs_share: -0.4, transparency_threshold: 0.4, risk_tolerance: -0.6}
    labs: {capital: -0.3, safety: 0.3}
efficiency_leap:
  title: Efficiency leap
  strikes: labs
  story: A new training method lets {target} do far more with the same hardware.
  weights:
    labs: {capability|compute: 1, influence: 0.3, risk_tolerance: 0.5}
