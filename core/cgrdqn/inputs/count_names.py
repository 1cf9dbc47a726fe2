"""The usual names of a count file's columns, as patterns over `plain(name)`. Earlier patterns win."""

import re
import unicodedata

from cgrdqn.inputs.count_options import Role

_ID = "( ?(id|no|nr|num|number|code|key|ref))"
_SITE = "(site|station|count ?point|scats( site)?|count(ing)? (site|station)|zaehlstelle|zahlstelle|zst)"
_PLACE = "(location|loc|intersection|junction|segment|link|counter|camera|device)"
_SENSOR = "(sensor|detector|loop)"
_START = "(start|begin|from|beginning|starting)"
_STAMP = "(date ?time|time ?stamp|time|hour|interval|period|time period)"
_VEHICLES = "((motor )?vehicles?|veh|traffic|volumes?|vol|counts?|flow)"

END = rf"{_STAMP} ?(end|ending|to)|end ?{_STAMP}?"
TOTAL = rf"(total|all|sum)( ?{_VEHICLES}){{0,2}}|({_VEHICLES} ?){{1,2}}(total|sum|all)|gesamt|summe"
COUNT = rf"(.* )?({_VEHICLES}|(vehicle|traffic)(count|volume)|vph|anzahl|kfz|intensidad|aantal|debit)( .*)?"
NOT_COUNT = (
    rf".*\b({_ID}$|date|time|type|class|status|point|site|station|speed|length|year|method|lanes|lane count"
    r"|direction|pct|percent|aadt|daily|peds?|pedestrians?|bikes?|bicycles?|cycles?)\b.*"
)
HOURLY_RATE = r".*\b(vph|per h(ou)?r|(veh|vehicles|kfz) h(r|our)?)\b.*"
# Columns that are shares of one count, and so add up where no total stands beside them.
SHARE = (
    r"(cars?|taxis?|vans?|trucks?|lorry|lorries|bus|buses|coaches|motor ?(cycle|bike)s?|[lh]gvs?|pkw|lkw"
    r"|(light|medium|heavy|other)( vehicles)?|(north|south|east|west)(bound)?|[nsew]b|(in|out)bound"
    r"|(lane|class) ?\d+)( (count|volume))?"
)

# These two match values, not names.
TOTAL_LABEL = (
    r"(grand |sub ?)?totals?\b:?|sum|summe|gesamt|combined|(all|both)([ _](directions|lanes|vehicles))?"
)
UNMOTORISED_LABEL = r"ped(estrian)?s?|(bi|pedal[ _]?)?cycles?|bikes?|cyclists?"

NAMES: dict[Role, tuple[str, ...]] = {
    Role.SITE: (
        rf"{_SITE}{_ID}",
        rf"(nb )?{_SITE}",
        rf"(.* )?({_SITE}|{_PLACE}){_ID}",
        "id",
        rf"({_SITE}|{_PLACE})( ?name)?",
        rf"(.* )?{_SENSOR}({_ID}| name)?",
        rf"name|(road|roadway|street)( ?name)?|.* ({_SITE}|{_PLACE})",
    ),
    Role.PART: (
        r"(.* )?(direction|dir|approach|arm|leg|movement|turn|lane|channel|class|classification|richtung"
        rf"|(vehicle|veh) ?(type|class|category)|mode|{_SENSOR})({_ID}| name| of travel)?",
    ),
    Role.LAT: ("lat|latitude", r"(.* )?(lat|latitude|latitud|breitengrad)( .*)?"),
    Role.LON: (
        "lon|lng|long|longitude",
        r"(.* )?(lon|lng|longitude|longitud|langengrad)( .*)?|(wgs ?84) long",
    ),
    Role.DATE: (
        r"((count|survey|report|local) ?)?date|datum|fecha|data|day",
        rf"(local )?{_STAMP}( local)?",
        rf"{_START}( ?(date|{_STAMP}))?|(date|{_STAMP}) ?{_START}",
    ),
    Role.YEAR: ("year|yr|yyyy|jahr",),
    Role.MONTH: ("month|mo|m|monat",),
    Role.DAY: ("day( of month)?|d|dd|tag",),
    Role.TIME: (
        rf"{_START}( ?{_STAMP})?|{_STAMP} ?{_START}",
        "((local|count) )?(date ?time|time|time ?stamp)( (local|of day|bin|slot|period|interval))?",
        "hour( of day)?|hr|hh|(uhr)?zeit|stunde|heure|hora|uur",
        "interval|period",
        END,
    ),
    Role.MINUTE: ("minute|min|mm",),
}
ANY_ROLE = "|".join(pattern for patterns in NAMES.values() for pattern in patterns)


def plain(name: str) -> str:
    """Lower-case words without accents or punctuation: "SiteID" and "Site_Id #" both give "site id"."""
    name = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name[:100]))
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def is_named(name: str, pattern: str) -> bool:
    return re.fullmatch(pattern, plain(name)) is not None
