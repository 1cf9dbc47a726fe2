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

_BOUND = "([nsew]b|(north|south|east|west) ?bound)"
_TURN = "([lrtu]|left|right|thru|through|u turn)"

MINUTES = r"\d+ ?min(ute)?s?"
END = rf"({_STAMP} ?(end|ending|to)|end ?{_STAMP}?){_ZONE}"
EITHER_END = rf"{_START}|end"
UTC = r"(.* )?(utc|gmt)( .*)?"
LOCAL = r"(.* )?(local|ortszeit)( .*)?"
ROAD = r"(road|roadway|street)( ?name)?"
PLACE_NAME = rf".*name|{ROAD}|location|standort|locatie"
SITE_NAMES = (
    rf"({_SITE}|{_PLACE}) ?(name|desc|description)|name",
    rf"{_PLACE}|description|desc|label|title|nom|nombre|naam|bezeichnung",
    ROAD,
)
"""Columns that may hold a site's name, where another holds its id."""
BOOKKEEPING = r".*\b(created|updated?|modified|loaded|edited|published|install(ed|ation)|exported)\b.*"
TOTAL = (
    rf"(total|all|sum)( (passing|carriageway))?( ?{_VEHICLES}){{0,2}}|({_VEHICLES} ?){{1,2}}(total|sum|all)"
    rf"|gesamt|summe|q ?kfz( (mq|det) hr)?|(grand|int|intersection) total|(total|combined) {MINUTES}"
)
COUNT = rf"(.* )?({_VEHICLES}|(vehicle|traffic)(count|volume)|vph|{_FOREIGN_COUNT})( .*)?"
NOT_COUNT = (
    rf".*\b({_ID}$|date|time|type|class|status|points?|site|station|speed|length|year|method|lanes|lane count"
    r"|direction|pct|percent|duration|trams?|trains?|peds?|pedestrians?|bikes?|bicycles?|cycles?|occupancy"
    r"|geschwindigkeit|velocidad|vitesse|snelheid)\b.*|v .*"
)
DAILY_MEAN = (
    r"(.* )?([am]?aw?dt|aawt|aadf|dtvw?|tmja|imd|tgm)(\d{4})?( .*)?"
    r"|(.* )?(avg|average|mean) (.* )?(daily|(week)?day)( .*)?|(.* )?daily (avg|average|mean)( .*)?"
)
DAILY = rf"{DAILY_MEAN}|(.* )?(daily|vpd|(per|veh|vehicles|kfz) (day|tag)|24 ?(h|hrs?|hours?))( .*)?"
RUNNING_TOTAL = r"(.* )?([ck]umul\w*|running (total|count|sum))( .*)?"
PEAK = r"(.* )?(peak|pk)( .*)?"
LAST_DAY = r"(.* )?(end|ending|to|until|last) ?(date|day)?|(.* )?(enddatum|bis)"
DURATION = r"(.* )?(duration|dauer)( .*)?|((count|survey|num|number of|no of) )?(days|hours)( counted)?"
VEHICLE_NUMBER = rf"(veh|vehicle|fahrzeug){_ID}"
VEHICLE_TRAIT = (
    r"((veh|vehicle) )?(speed|class|type|length|axles|headway|gap|geschwindigkeit)( (mph|km ?h|kph|m|ft|s))?"
    r"|veh|vehicle"
)
BREAKDOWN_SHEET = r".*\b(speeds?|class(es|ification)?|gaps?|lengths?|axles?)\d*\b.*"
"""A sheet that sorts the vehicles which another sheet counts."""
# An intensity is a flow by the hour, however short the interval.
HOURLY_RATE = r".*\b(vph|per h(ou)?r|(veh|vehicles|kfz) h(r|our)?|debit horaire)\b.*|intensidad|flow rate"
TURNING = rf"({_BOUND}|[ns][ew]) ?{_TURN}2?"
"""A movement named by its heading, as NBL is."""
MOVEMENT = rf"{TURNING}|([nsew]b|[nsew] appr) ?({_CLASS} )?{_TURN}"
# Columns that each hold part of a count. They are added up if the file has no total.
SHARE = (
    rf"({_CLASS}|(light|medium|heavy|other)( vehicles)?|(north|south|east|west)(bound)?|[nsew]b|(in|out)bound"
    rf"|(lane|class|channel|chan|ch) ?\d+|{MOVEMENT})( (count|volume|vol|flow( veh .*)?|{MINUTES}))?"
)
CODED_PART = r".*\b(class|classification|category|direction)\b.*"
"""Part columns whose numeric codes may include one that means the total of the others."""

KIND_PART = r".*\b(class|classification|category|type|mode|vehicle|veh)\b.*"

# These two match values, not names.
TOTAL_LABEL = (
    r"(grand |sub ?)?totals?\b:?|sum|summe|gesamt|combined|(all|both)([ _](directions|ways|lanes|vehicles))?"
    r"|(2|two)[-_ ]?way( total)?|bi-?directional|beide( richtungen)?"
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
        "((local|count) )?(date ?time|time|time ?stamp)( (local|utc|gmt|of day|bin|slot|period|intervals?))?",
        rf"(hour( of day)?|hr|hh){_ZONE}|((uhr)?zeit|stunde)( ortszeit)?|heure|hora|ora|uur|tijd",
        "interval|period",
        END,
    ),
    Role.MINUTE: ("minute|min|mm",),
}
ANY_ROLE = "|".join(pattern for patterns in NAMES.values() for pattern in patterns)
