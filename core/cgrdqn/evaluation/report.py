"""A comparison as one self-contained HTML page."""

from base64 import b64encode
from html import escape
from io import BytesIO

from cgrdqn.evaluation.comparison import Comparison
from cgrdqn.evaluation.plots import overview

NOTE = (
    "Simulated. Intervals are 95 %, and differences are paired by episode. "
    "Met takes the mean accuracy at each link's loss rate; achieved takes the uploads that arrived. "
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
        f"<h1>{escape(title)}</h1><p>{NOTE}</p>{_table(comparison.table())}{_table(comparison.lead_table())}"
        '<img alt="Share of sites met, against energy and by weather" '
        f'src="data:image/png;base64,{b64encode(picture.getvalue()).decode()}"></html>'
    )


def _table(rows: list[list[str]]) -> str:
    tags = ["th", *["td"] * (len(rows) - 1)]
    body = (
        "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) for tag, row in zip(tags, rows, strict=True)
    )
    return "<table>" + "".join(f"<tr>{cells}</tr>" for cells in body) + "</table>" if len(rows) > 1 else ""
