"""The labeling config that sedtool makes for a list of labels."""

import colorsys
import re
from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element, SubElement, TreeBuilder, XMLParser, fromstring, indent, tostring

from sedtool.errors import SedtoolError
from sedtool.events.names import fold
from sedtool.events.rule import EventRule
from sedtool.events.vocabulary import choose_sources
from sedtool.formats.label_studio.results import AUDIO_NAME, LABELS_NAME, TAGS_NAME
from sedtool.formats.label_studio.tasks import DATA_KEY, NAME_COLUMN, START_COLUMN
from sedtool.models.spec import ModelSpec

_HEIGHT_PX = 220  # of the waveform, and again of the spectrogram
_MOST_SHOWN = 30  # about as many as there are hotkeys
_HUE_STEP = 2**0.5 - 1  # of a turn; keeps the hues of any run of labels far apart
_BRIGHTEST = 0.17  # relative luminance; white text on it has a contrast above 4.5
# XML cannot hold control characters, and the editor reads $name as a field of the task.
_UNUSABLE = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]|\$[\w\[\].{}]")
_STYLE = """
    /* The rest of the labels show through the filter. */
    .labels:has(input:placeholder-shown) .rest .lsf-label:not(.lsf-label_selected) { display: none }
    /* The first spectrogram in a browser tab stays blank until its size changes, so it changes a little. */
    .sound:not(:has(loading-progress-bar)) { animation: redraw 3s step-end forwards }
    @keyframes redraw { 15% { padding-right: 0.1px } 100% { padding-right: 0.2px } }
  """


def config_labels(rule: EventRule, spec: ModelSpec) -> list[str]:
    """With those that are proposed only on request, such as Silence, which a later run may ask for."""
    sources = choose_sources(rule, spec.labels, spec.events)
    return list(dict.fromkeys(source.label for source in sources))


def labeling_config(labels: Sequence[str], tags: bool = False, first: Iterable[str] = ()) -> str:
    """The `first` labels get the hotkeys. If there are many others, those show only through the filter."""
    leading = _distinct(first, labels)
    others = [label for label in labels if label not in leading]
    if not (every := [*leading, *others]):
        raise SedtoolError("the tasks hold no labels to make a config from; use --model or --labels FILE")
    view = Element("View")
    SubElement(view, "Style").text = _STYLE
    title = SubElement(view, "View", style="display: flex; gap: 1em")
    for column in (NAME_COLUMN, START_COLUMN):  # apart, or a task that lacks one would show "undefined"
        SubElement(title, "Header", value=f"${column}", size="5", style="margin: 0 0 6px")
    sound = SubElement(view, "View", className="sound")
    SubElement(
        sound, "Audio", name=AUDIO_NAME, value=f"${DATA_KEY}", height=str(_HEIGHT_PX), spectrogram="true"
    )
    place = _filtered_list(SubElement(view, "View", className="labels"), "Labels", LABELS_NAME, "shift+f")
    for index, label in enumerate(every):
        if leading and index == len(leading) and len(every) > _MOST_SHOWN:
            place = SubElement(place, "View", className="rest")
        place.append(_label(label, index))
    if tags:
        SubElement(view, "Header", value="Sounds in this recording")
        choices = _filtered_list(view, "Choices", TAGS_NAME, "shift+g")
        choices.attrib |= {"choice": "multiple", "showInline": "true"}
        for label in every:
            SubElement(choices, "Choice", value=label)
    indent(view)
    return tostring(view, encoding="unicode")


def with_labels(config: str, control: str, labels: Iterable[str]) -> str:
    """The control's labels keep their hotkeys, and the new ones stay out of any group."""
    view = fromstring(config, XMLParser(target=TreeBuilder(insert_comments=True)))
    regions = next(element for element in view.iter() if element.get("name") == control)
    for label in _distinct(labels):
        place = next((n for n, child in enumerate(regions) if child.get("className") == "rest"), len(regions))
        regions.insert(place, added := _label(label, len(list(regions.iter())) - 1))
        added.tail = regions.text
    return tostring(view, encoding="unicode")


def _distinct(labels: Iterable[str], spellings: Iterable[str] = ()) -> list[str]:
    spelled = {fold(label): label for label in spellings}
    return list(dict.fromkeys(spelled.setdefault(fold(label), label) for label in labels))


def _label(label: str, index: int) -> Element:
    if unusable := _UNUSABLE.search(label):
        raise SedtoolError(f"Label Studio cannot show {unusable[0]!r} in the label {label!r}; rename it")
    return Element("Label", value=label, background=_colour(index))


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
