"""The labeling config that sedtool makes for a list of labels."""

import colorsys
import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from sedtool.errors import SedtoolError
from sedtool.events.rule import EventRule
from sedtool.events.vocabulary import choose_sources
from sedtool.formats.label_studio.results import AUDIO_NAME, LABELS_NAME, TAGS_NAME
from sedtool.formats.label_studio.tasks import DATA_KEY
from sedtool.models.spec import ModelSpec

_HUE_STEP = 2**0.5 - 1  # of a turn; keeps the hues of any run of labels far apart
_BRIGHTEST = 0.17  # relative luminance; white text on it has a contrast above 4.5
# XML cannot hold control characters, and the editor reads $name as a field of the task.
_UNUSABLE = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]|\$[\w\[\].{}]")


def config_labels(rule: EventRule, spec: ModelSpec) -> list[str]:
    """With those that are proposed only on request, such as Silence, which a later run may ask for."""
    sources = choose_sources(rule, spec.labels, spec.events)
    return list(dict.fromkeys(source.label for source in sources))


def labeling_config(labels: Sequence[str], tags: bool = False) -> str:
    if not labels:
        raise SedtoolError("the tasks hold no labels to make a config from; use --model or --labels FILE")
    for label in labels:
        if unusable := _UNUSABLE.search(label):
            raise SedtoolError(f"Label Studio cannot show {unusable[0]!r} in the label {label!r}; rename it")
    view = Element("View")
    SubElement(view, "Audio", name=AUDIO_NAME, value=f"${DATA_KEY}")
    regions = _filtered_list(view, "Labels", LABELS_NAME, "shift+f")
    for index, label in enumerate(labels):
        SubElement(regions, "Label", value=label, background=_colour(index))
    if tags:
        SubElement(view, "Header", value="Sounds in this recording")
        choices = _filtered_list(view, "Choices", TAGS_NAME, "shift+g")
        choices.attrib |= {"choice": "multiple", "showInline": "true"}
        for label in labels:
            SubElement(choices, "Choice", value=label)
    indent(view)
    return tostring(view, encoding="unicode")


def _filtered_list(view: Element, tag: str, name: str, hotkey: str) -> Element:
    """A filter with no hotkey of its own would take the first label's."""
    search = SubElement(view, "Filter", name=f"{name}_filter", toName=name, hotkey=hotkey)
    search.attrib |= {"minlength": "1", "placeholder": "Find a label"}
    box = SubElement(view, "View", style="max-height: 160px; overflow: auto")
    return SubElement(box, tag, name=name, toName=AUDIO_NAME)


def _colour(index: int) -> str:
    bright = colorsys.hsv_to_rgb((0.6 + index * _HUE_STEP) % 1, 0.85, 0.9)
    luminance = sum(weight * part**2.2 for weight, part in zip((0.2126, 0.7152, 0.0722), bright, strict=True))
    scale = min(1, _BRIGHTEST / luminance) ** (1 / 2.2)
    return "#" + "".join(f"{int(255 * scale * part):02x}" for part in bright)
