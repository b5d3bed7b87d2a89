"""GeoJSON, KML and GPX of the tires that have a position."""

import html
import json
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tiretrack.report.rows import Row, navigation_link, printable

KML_COLOURS = {"unreviewed": "ff00a5ff", "confirmed": "ff2020e0", "collected": "ff50b050"}
"""Alpha, blue, green, red."""


def geojson(tires: Sequence[Row]) -> bytes:
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": [tire["longitude"], tire["latitude"]]},
            "properties": tire,
        }
        for tire in tires
    ]
    lines = ",\n".join(json.dumps(feature) for feature in features)
    return f'{{"type": "FeatureCollection", "features": [\n{lines}\n]}}\n'.encode()


def kml(tires: Sequence[Row]) -> bytes:
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = SubElement(root, "Document")
    _text(document, "name", "tires")
    for status, colour in KML_COLOURS.items():
        _text(SubElement(SubElement(document, "Style", id=status), "IconStyle"), "color", colour)
    for tire in tires:
        mark = SubElement(document, "Placemark")
        _text(mark, "name", _name(tire))
        # Viewers show a description as HTML, so it is escaped for that as well as for XML.
        link = f'<a href="{html.escape(navigation_link(tire))}">Navigate</a>'
        _text(mark, "description", f"{html.escape(_description(tire))}<br>{link}")
        _text(mark, "styleUrl", f"#{tire['status']}")
        data = SubElement(mark, "ExtendedData")
        for name in ("tire_id", "score", "views", "error_m", "status"):
            _text(SubElement(data, "Data", name=name), "value", str(tire[name]))
        _text(SubElement(mark, "Point"), "coordinates", f"{tire['longitude']:.7f},{tire['latitude']:.7f}")
    return _xml(root)


def gpx(tires: Sequence[Row]) -> bytes:
    root = Element("gpx", xmlns="http://www.topografix.com/GPX/1/1", version="1.1", creator="tiretrack")
    for tire in tires:
        point = SubElement(root, "wpt", lat=f"{tire['latitude']:.7f}", lon=f"{tire['longitude']:.7f}")
        _text(point, "name", _name(tire))
        _text(point, "desc", html.escape(_description(tire), quote=False))
        _text(point, "type", tire["status"])
    return _xml(root)


def _name(tire: Row) -> str:
    name = html.escape(f"{tire['label']} {tire['tire_id']}", quote=False)
    return f"{name} (collected)" if tire["status"] == "collected" else name


def _description(tire: Row) -> str:
    return (
        f"Within {tire['error_m']} m. Score {tire['score']:.2f}, {tire['status']}. "
        f"Seen in {tire['source']}, frame {tire['frame']}."
    )


def _text(parent: Element, tag: str, text: str) -> None:
    SubElement(parent, tag).text = printable(text)


def _xml(root: Element) -> bytes:
    indent(root)
    return bytes(tostring(root, encoding="UTF-8", xml_declaration=True)) + b"\n"
