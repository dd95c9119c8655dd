"""A chart with its words: drawn in a page, shown in a notebook, or saved for a paper."""

from dataclasses import dataclass
from pathlib import Path
from textwrap import wrap
from typing import TYPE_CHECKING, Any

from agirace.errors import BadInput
from agirace.reports import palette
from agirace.saving import write_whole

if TYPE_CHECKING:
    import altair

Spec = dict[str, Any]
SVG_MARK = "<!-- An agirace figure -->\n"
_LETTER = 5.4  # pixels, on average, in a subtitle


@dataclass
class Chart:
    """The spec is plain Vega-Lite: building it through Altair's classes would take longer than the whole page."""

    name: str
    title: str
    spec: Spec
    caption: str = ""
    label: str = ""  # what must stay with the figure when it leaves its page, such as that seats were scripted

    def standalone(self) -> Spec:
        """With its own title, and colours that need no stylesheet."""
        letters = int(self.spec["width"] / _LETTER)
        subtitle = [*wrap(self.caption, letters), *wrap(self.label, letters)]
        title = {"text": wrap(self.title, letters * 3 // 4), "subtitle": subtitle}
        colours = palette.tokens()

        def paint(part: Any) -> Any:
            if isinstance(part, dict):
                return {key: each if key == "datasets" else paint(each) for key, each in part.items()}
            if isinstance(part, list):
                return [paint(each) for each in part]
            return colours.get(part, part) if isinstance(part, str) else part

        return {**paint(self.spec), "title": title, "background": "white", "padding": 10}

    def to_altair(self) -> altair.LayerChart:
        """To restyle or combine with other charts."""
        import altair

        return altair.LayerChart.from_dict(self.standalone())

    def to_svg(self) -> str:
        import vl_convert

        return SVG_MARK + vl_convert.vegalite_to_svg(self.standalone(), allowed_base_urls=[])

    def save(self, *paths: str | Path) -> None:
        """As .svg, .pdf or .png, by each path's ending."""
        svg = self.to_svg()
        for path in map(Path, paths):
            write_whole(path, convert(svg, path))

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def __repr__(self) -> str:
        return f"<Chart {self.name}: {self.title}>"


def convert(svg: str, path: Path) -> bytes:
    """In the format that the path's ending names."""
    import vl_convert

    match path.suffix.lower():
        case ".svg":
            return svg.encode()
        case ".pdf":
            return vl_convert.svg_to_pdf(svg)
        case ".png":
            return vl_convert.svg_to_png(svg, 3)
    raise BadInput(f"{path}: a figure's file name must end in .svg, .pdf or .png.")
