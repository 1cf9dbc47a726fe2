"""A comparison as one self-contained HTML page."""

from base64 import b64encode
from html import escape
from io import BytesIO

from cgrdqn.evaluation.comparison import Comparison
from cgrdqn.evaluation.plots import overview

NOTE = (
    "Simulated. Intervals are 95 %, and differences are paired by episode. "
    "Met takes the mean accuracy at each link's loss rate; achieved takes the uploads that arrived. "
    "Counts are at one site in ten, and five at most, which each episode draws. "
    "Count error is the vehicles too many or too few in each movement, as a share of those that passed, "
    "watched or not. Forecast error is that of the next quarter-hour's total. "
    "Sensing is at most 13 % of the energy of a drone that hovers at 200 W and senses at 30 W."
)
_STYLE = (
    "body{font:15px/1.5 system-ui;max-width:64em;margin:2em auto;padding:0 1em}img{max-width:100%}"
    "table{border-collapse:collapse;margin:1.5em 0}td,th{padding:.2em 1em;border-bottom:1px solid #ccc}"
    "td+td,th+th{text-align:right}th{text-align:left}"
)


def html_report(comparison: Comparison, title: str) -> str:
    picture = BytesIO()
    overview(comparison).savefig(picture, format="png", dpi=130)
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(title)}</title>'
        f"<style>{_STYLE}</style>"
        f"<h1>{escape(title)}</h1><p>{NOTE}</p>{_table(comparison.table())}"
        f"{_table(comparison.count_table())}{_table(comparison.lead_table())}"
        '<img alt="Share of sites met, against energy and by weather, and count error against energy" '
        f'src="data:image/png;base64,{b64encode(picture.getvalue()).decode()}"></html>'
    )


def _table(rows: list[list[str]]) -> str:
    tags = ["th", *["td"] * (len(rows) - 1)]
    body = (
        "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) for tag, row in zip(tags, rows, strict=True)
    )
    return "<table>" + "".join(f"<tr>{cells}</tr>" for cells in body) + "</table>" if len(rows) > 1 else ""
