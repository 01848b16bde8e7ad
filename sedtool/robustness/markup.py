"""Building a page as a tree, so that whatever text goes in stays text."""

from xml.etree.ElementTree import Element, SubElement

from sedtool.formats.text import one_line


def add(parent: Element, tag: str, text: object = "", **attributes: object) -> Element:
    """An underscore in an attribute's name stands for a hyphen, or at the end for nothing."""
    named = {name.rstrip("_").replace("_", "-"): str(value) for name, value in attributes.items()}
    element = SubElement(parent, tag, named)
    element.text = one_line(str(text))
    return element
