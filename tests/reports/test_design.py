from itertools import combinations, pairwise

import numpy as np
import pytest

from agirace.errors import BadInput
from agirace.formatting import number, signed, unplaced
from agirace.reports import charts, palette
from agirace.reports.charts import Effect, Point, Series
from agirace.reports.figure import Chart

# Normal vision, then Machado, Oliveira and Fernandes' (2009) full protanopia, deuteranopia and tritanopia.
VISIONS = [
    np.eye(3),
    [[0.152286, 1.052583, -0.204868], [0.114503, 0.786281, 0.099216], [-0.003882, -0.048116, 1.051998]],
    [[0.367322, 0.860646, -0.227968], [0.280085, 0.672501, 0.047413], [-0.011820, 0.042940, 0.968881]],
    [[1.255528, -0.076749, -0.178779], [-0.078411, 0.930809, 0.147602], [0.004733, 0.691367, 0.303900]],
]
# Ottosson's OKLab, in which about 0.02 is just noticeable.
TO_CONES = np.array([[0.41222, 0.53633, 0.05145], [0.21190, 0.68070, 0.10740], [0.08830, 0.28172, 0.62998]])
TO_OKLAB = np.array([[0.21045, 0.79362, -0.00407], [1.97800, -2.42859, 0.45059], [0.02590, 0.78277, -0.80868]])


def linear(token, dark):
    channels = np.array([*bytes.fromhex(palette.tokens(dark=dark)[token][1:])]) / 255
    return np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)


@pytest.mark.parametrize("dark", [False, True])
def test_ten_labs_colours_stay_apart_for_colour_blind_readers(dark):
    for vision in VISIONS:
        seen = [np.clip(vision @ linear(palette.colour(place), dark), 0, 1) for place in range(10)]
        places = [TO_OKLAB @ np.cbrt(TO_CONES @ colour) for colour in seen]
        for a, b in combinations(range(10), 2):
            assert np.linalg.norm(places[a] - places[b]) > (0.10 if b < 4 else 0.08), (a, b)


@pytest.mark.parametrize("dark", [False, True])
def test_text_has_the_contrast_that_wcag_asks_for(dark):
    for text in ("ink", "muted", "accent", "good", "bad", "warn"):
        for ground in ("paper", "surface", "wash"):
            low, high = sorted(linear(f"var(--{name})", dark) @ [0.2126, 0.7152, 0.0722] for name in (text, ground))
            assert (high + 0.05) / (low + 0.05) >= 4.5, (text, ground)


def test_forty_labs_each_have_their_own_look_and_a_label_that_touches_no_other():
    assert len({(palette.colour(place), palette.shape(place)) for place in range(40)}) == 40
    spec = charts.lines([Series(f"Lab {n}", [Point(2026, 50 + n % 3)], n) for n in range(40)])
    low, high = spec["layer"][0]["encoding"]["y"]["scale"]["domain"]
    heights = sorted((end["value"] - low) / (high - low) * spec["height"] for end in spec["datasets"]["ends"])
    assert min(above - below for below, above in pairwise(heights)) > 12
    assert 0 <= heights[0] < heights[-1] <= spec["height"]


@pytest.mark.parametrize(
    "spec",
    [
        charts.lines([Series("A", [Point(2026, 1, "#a", 0, 2)], n) for n in range(6)], events=[(2026, "Shock")]),
        charts.matrix(["A", "B"], ["A", "B"], {(0, 1): (3, "#a")}, "From", "To", "Messages"),
        charts.effects([Effect("A", 1, 0, 2, True, "#a"), Effect("B", None, None, None, False, "#b")], "Difference"),
    ],
    ids=["lines", "matrix", "effects"],
)
def test_each_kind_of_chart_is_valid_vega_lite_and_shows_in_a_notebook(spec):
    figure = Chart("name", "A <title>", spec, "A caption.")
    assert figure.to_altair().to_dict()["title"]["text"] == ["A <title>"]
    assert "A &lt;title&gt;" in figure._repr_svg_()
    with pytest.raises(BadInput, match=r"must end in \.svg"):
        figure.save("figure.jpg")


def test_numbers_have_real_minus_signs_and_no_signed_zero():
    assert [signed(-1.26), signed(1.26), signed(-0.01), signed(0.01)] == ["−1.3", "+1.3", "0.0", "0.0"]
    assert [number(12345, 0), number(None), number(float("nan"))] == ["12,345", "–", "–"]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("/home/ann/My Runs/a/journal.jsonl cannot be written", "journal.jsonl cannot be written"),
        (r"scenario=C:\Users\ann\quake.yaml, seed=1", "scenario=quake.yaml, seed=1"),
        ("local:/models/tiny.gguf", "local:tiny.gguf"),
        ("openrouter:meta/llama at http://127.0.0.1:8080/v1/x", "openrouter:meta/llama at http://127.0.0.1:8080/v1/x"),
        ("1 / 2 and/or 3", "1 / 2 and/or 3"),
    ],
)
def test_absolute_paths_lose_their_folders_and_nothing_else_changes(text, shown):
    assert unplaced(text) == shown
