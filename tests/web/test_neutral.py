import agirace


def test_a_person_plays_a_neutral_game_and_hears_of_no_jury_until_the_debrief(site):
    host, links = site.game("openai", protocol="neutral", years=2)
    link = links[0]
    site.send(link, actions=[])
    second_year = site.page(link, "2026 in review")
    assert "jury" not in second_year.casefold()
    site.send(link, actions=[])
    assert "over the whole game" in site.page(link, "The debrief")
    assert "None" not in site.host(host)


def test_unjudged_years_open_and_compare(site):
    agirace.run(protocol="neutral", years=3, out=site.root / "neutral")
    agirace.run(years=3, out=site.root / "roleplay")
    assert "It did not sit." in site.host("/runs/neutral")
    assert "Universal Prosperity Score" in site.host("/compare?run=neutral&run=roleplay")
