"""The usual names of a count file's columns, as patterns over `plain(name)`. Earlier patterns win."""

from cgrdqn.inputs.counts.options import Role

_ID = "( ?(id|no|nr|num|number|nummer|code|key|ref))"
_SITE = (
    "(site|station|count ?point|scats( site)?|count(ing)? (site|station)|zaehlstelle|zahlstelle|zst"
    "|messstelle|messquerschnitt|estacion|punto de medida|stazione|postazione|meetpunt|telpunt)"
)
_PLACE = "(location|loc|intersection|junction|segment|link|counter|camera|device|standort|knoten|locatie)"
_SENSOR = "(sensor|detector|loop|detektor|capteur|compteur)"
_START = "(start|begin|from|beginning|starting|beginn)"
_STAMP = "(date ?time|time ?stamp|time|hour|interval|period|time period)"
_ZONE = "( (local|utc|gmt))?"
_VEHICLES = "((motor )?vehicles?|veh|traffic|volumes?|vol|counts?|flow)"
_FOREIGN_COUNT = (
    "anzahl|kfz|fahrzeuge|verkehrsstarke|intensidad|vehiculos|aforo|aantal|intensiteit|voertuigen"
    "|debit|vehicules|comptage horaire|veicoli|transiti|conteggio|antal|trafikkmengde"
)
_CLASS = (
    r"(cars?|taxis?|vans?|trucks?|lorry|lorries|bus|buses|coaches|motor ?(cycle|bike)s?|[lh]gvs?|pkw|lkw)"
)

END = rf"({_STAMP} ?(end|ending|to)|end ?{_STAMP}?){_ZONE}"
UTC = r"(.* )?(utc|gmt)( .*)?"
LOCAL = r"(.* )?(local|ortszeit)( .*)?"
ROAD = r"(road|roadway|street)( ?name)?"
BOOKKEEPING = r".*\b(created|updated?|modified|loaded|edited|published|install(ed|ation)|exported)\b.*"
TOTAL = (
    rf"(total|all|sum)( (passing|carriageway))?( ?{_VEHICLES}){{0,2}}|({_VEHICLES} ?){{1,2}}(total|sum|all)"
    r"|gesamt|summe|q ?kfz( (mq|det) hr)?"
)
COUNT = rf"(.* )?({_VEHICLES}|(vehicle|traffic)(count|volume)|vph|{_FOREIGN_COUNT})( .*)?"
NOT_COUNT = (
    rf".*\b({_ID}$|date|time|type|class|status|point|site|station|speed|length|year|method|lanes|lane count"
    r"|direction|pct|percent|aadt|daily|peds?|pedestrians?|bikes?|bicycles?|cycles?|occupancy"
    r"|geschwindigkeit|velocidad|vitesse|snelheid)\b.*|v .*"
)
# An intensity is a flow by the hour, however short the interval.
HOURLY_RATE = r".*\b(vph|per h(ou)?r|(veh|vehicles|kfz) h(r|our)?|debit horaire)\b.*|intensidad|flow rate"
MOVEMENT = rf"([nsew]b|[nsew] appr) ?({_CLASS} )?([lrtu]|left|right|thru|through|u turn)"
# Columns that each hold part of a count. They are added up if the file has no total.
SHARE = (
    rf"({_CLASS}|(light|medium|heavy|other)( vehicles)?|(north|south|east|west)(bound)?|[nsew]b|(in|out)bound"
    rf"|(lane|class) ?\d+|{MOVEMENT})( (count|volume|flow( veh .*)?))?"
)
CODED_PART = r".*\b(class|classification|category|direction)\b.*"
"""Part columns whose numeric codes may include one that means the total of the others."""

# These two match values, not names.
TOTAL_LABEL = (
    r"(grand |sub ?)?totals?\b:?|sum|summe|gesamt|combined|(all|both)([ _](directions|lanes|vehicles))?"
)
UNMOTORISED_LABEL = r"ped(estrian)?s?|(bi|pedal[ _]?)?cycles?|bikes?|cyclists?"

NAMES: dict[Role, tuple[str, ...]] = {
    Role.SITE: (
        rf"{_SITE}{_ID}|id {_SITE}|zsid|intid|identifiant (arc|du site de comptage)|iu ac",
        rf"(nb )?{_SITE}",
        rf"(.* )?({_SITE}|{_PLACE}){_ID}",
        "id",
        rf"({_SITE}|{_PLACE})( ?name)?|mq name",
        rf"(.* )?{_SENSOR}({_ID}| name)?|detid( 15)?",
        rf"name|{ROAD}|.* ({_SITE}|{_PLACE})",
    ),
    Role.PART: (
        r"(.* )?(direction|dir|approach|arm|leg|movement|turn|lane|channel|class|classification|richtung"
        r"|fahrstreifen|sentido|carril|sens|voie|richting|rijstrook|direzione|corsia"
        rf"|(vehicle|veh) ?(type|class|category)|mode|{_SENSOR})({_ID}| name| of travel| seq)?",
    ),
    Role.DATE: (
        rf"((count|survey|report|local) ?)?date{_ZONE}|date of count|datum|fecha|data|day",
        rf"(local )?{_STAMP}( local)?",
        rf"({_START}( ?(date|{_STAMP}))?|(date|{_STAMP}) ?{_START}){_ZONE}",
        rf"(utc|gmt) {_STAMP}|{_STAMP} (utc|gmt)",
    ),
    Role.YEAR: ("year|yr|yyyy|jahr|annee|ano|anno|jaar",),
    Role.MONTH: ("month|mo|m|monat|mois|mes|mese|maand",),
    Role.DAY: ("day( of month)?|d|dd|tag|jour|dia|giorno|dag",),
    Role.TIME: (
        rf"({_START}( ?{_STAMP})?|{_STAMP} ?{_START}){_ZONE}",
        "((local|count) )?(date ?time|time|time ?stamp)( (local|utc|gmt|of day|bin|slot|period|interval))?",
        rf"(hour( of day)?|hr|hh){_ZONE}|((uhr)?zeit|stunde)( ortszeit)?|heure|hora|ora|uur|tijd",
        "interval|period",
        END,
    ),
    Role.MINUTE: ("minute|min|mm",),
}
ANY_ROLE = "|".join(pattern for patterns in NAMES.values() for pattern in patterns)
