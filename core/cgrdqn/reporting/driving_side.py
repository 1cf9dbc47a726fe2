"""The side of the road that traffic keeps to, by the time zone of a place."""

import re

from cgrdqn.inputs.tables.zones import zone_at
from cgrdqn.model.site import Site
from cgrdqn.protocol.counting.count_report import Side

_LEFT = {
    "Africa": "Blantyre Dar_es_Salaam Gaborone Harare Johannesburg Kampala Lusaka Maputo Maseru Mbabane "
    "Nairobi Windhoek",
    "America": "Anguilla Antigua Barbados Cayman Dominica Grand_Turk Grenada Guyana Jamaica Montserrat "
    "Nassau Paramaribo Port_of_Spain St_Kitts St_Lucia St_Thomas St_Vincent Tortola",
    "Antarctica": "Macquarie",
    "Asia": "Bangkok Brunei Colombo Dhaka Dili Famagusta Hong_Kong Jakarta Jayapura Karachi Kathmandu "
    "Kolkata Kuala_Lumpur Kuching Macau Makassar Nicosia Pontianak Singapore Thimphu Tokyo",
    "Atlantic": "Bermuda St_Helena Stanley",
    "Australia": r"\w+",
    "Europe": "Dublin Guernsey Isle_of_Man Jersey London Malta",
    "Indian": "Christmas Cocos Mahe Maldives Mauritius",
    "Pacific": "Apia Auckland Bougainville Chatham Fakaofo Fiji Funafuti Guadalcanal Kanton Kiritimati Nauru "
    "Niue Norfolk Pitcairn Port_Moresby Rarotonga Tarawa Tongatapu",
}
_LEFT_ZONE = re.compile("|".join(f"{area}/({places.replace(' ', '|')})" for area, places in _LEFT.items()))


def drives_on(site: Site) -> Side:
    zone = zone_at(site.lat, site.lon).key
    if zone == "Asia/Bangkok" and site.lon > (102 if site.lat > 18.5 else 105.65):
        return "right"  # Northern Vietnam shares Thailand's zone.
    return "left" if _LEFT_ZONE.fullmatch(zone) else "right"
