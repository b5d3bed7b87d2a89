"""XML from strangers: read as a stream, with no entities and bounded depth."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError, XMLPullParser
from xml.parsers import expat

from tiretrack.tables import check_size

MAX_XML_BYTES = 2**30
MAX_DEPTH = 32
MAX_HELD = 200_000
"""The most elements inside one that is read whole, such as a box or CVAT's `meta`."""

MAX_TAG_BYTES = 2**23
"""The most bytes from one tag to the next."""

_PIECE_BYTES = 2**16


class _RootFound(Exception):
    pass


def root_tag(path: Path) -> str:
    """The outermost element's name. Entities can only be declared before it, and are refused there."""

    def refuse(*_: object) -> None:
        raise ValueError("it declares XML entities, which labels never need. Export it again")

    def stop(tag: str, _: object) -> None:
        raise _RootFound(tag)

    parser = expat.ParserCreate()
    parser.EntityDeclHandler = parser.AttlistDeclHandler = refuse
    parser.StartElementHandler = stop
    with path.open("rb") as file:
        try:
            parser.Parse(file.read(_PIECE_BYTES), True)
        except _RootFound as found:
            return str(found)
        except (expat.ExpatError, LookupError) as error:
            raise _invalid(error) from None
    return ""


def _events(path: Path) -> Iterator[Any]:
    """Each element as it starts and as it ends."""
    parser: Any = XMLPullParser(("start", "end"))
    waiting = 0
    with path.open("rb") as file:
        try:
            while piece := file.read(_PIECE_BYTES):
                parser.feed(piece)
                events = list(parser.read_events())
                waiting = 0 if events else waiting + len(piece)
                if waiting > MAX_TAG_BYTES:
                    raise ValueError(f"one XML tag or text is over the limit of {MAX_TAG_BYTES >> 20} MiB")
                yield from events
            parser.close()
            yield from parser.read_events()
        except ParseError as error:
            raise _invalid(error) from None


def _invalid(error: Exception) -> ValueError:
    return ValueError(
        f"not valid XML ({error}). It may be cut off, or saved in another encoding than the UTF-8 it needs"
    )


def elements(path: Path, streamed: str = "") -> Iterator[tuple[Element, Element]]:
    """Each child of the root with its parent, whole, and forgotten once the next is asked for.

    The children of a `streamed` element come one by one, before that element itself.
    """
    check_size(path, MAX_XML_BYTES)
    root_tag(path)
    open_elements: list[Element] = []
    held = 0
    for event, element in _events(path):
        if event == "start":
            open_elements.append(element)
            held += 1
            if len(open_elements) > MAX_DEPTH:
                raise ValueError(f"the XML is nested more than {MAX_DEPTH} deep")
            if held > MAX_HELD:
                raise ValueError(f"one XML element holds more than {MAX_HELD:,} others")
            continue
        open_elements.pop()
        depth = len(open_elements)
        if depth == 1 or (depth == 2 and open_elements[1].tag == streamed):
            yield open_elements[-1], element
            open_elements[-1].remove(element)
            held = 0
