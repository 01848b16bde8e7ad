"""What a project's labeling config asks for, and predictions fitted to it."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, fromstring

from sedtool.errors import SedtoolError
from sedtool.events.names import fold
from sedtool.formats.label_studio.results import Prediction, Result, tags_to_json
from sedtool.wording import quoted_few

_CONFIG_REMEDY = "`sedtool config` prints one to paste under Settings, Labeling Interface"
_key = cache(fold)


class _Option(NamedTuple):
    control: str
    name: str  # the alias, where there is one
    is_single: bool


class Layout:
    def __init__(self, config: str, tags: bool) -> None:
        try:
            view = fromstring(config.strip() or "<View/>")
        except ParseError as error:
            raise SedtoolError(
                f"the project's labeling config is not XML ({error}); {_CONFIG_REMEDY}"
            ) from None
        for audio in _tagged(view, "audio", "audioplus"):
            self.audio_name, self.data_key = audio.get("name", ""), audio.get("value", "").removeprefix("$")
            self._labels = _options(view, "labels", "label", self.audio_name)
            self._choices = _options(view, "choices", "choice", self.audio_name)
            if self._labels or self._choices:
                break
        else:
            raise SedtoolError(
                f"the project's labeling config has no Audio with Labels or Choices; {_CONFIG_REMEDY}"
            )
        if tags and not self._choices:
            raise SedtoolError(
                "the project's labeling config has no Choices for --tags to tick; leave the option out, "
                "or add those that `sedtool config --tags` prints"
            )
        self._tags_everything = tags or not self._labels
        self._controls = {
            control.get("name"): {
                x.get("alias") or x.get("value") for x in _tagged(control, "label", "choice")
            }
            for control in view.iter()
            if control.get("name")
        }

    def check_overlap(self, labels: Iterable[str]) -> None:
        if (labels := list(labels)) and not any(map(self.takes, labels)):
            own = dict.fromkeys(option.name for option in (self._labels or self._choices).values())
            raise SedtoolError(
                f"the project has none of the labels found or sought ({quoted_few(labels)}); its own are "
                f"{quoted_few(own)}. Write a label map, a CSV of model label and project label, and "
                "detect with --labels FILE, or give the project new labels with --add-label"
            )

    @property
    def labels_control(self) -> str:
        for option in self._labels.values():
            return option.control
        raise SedtoolError(f"the project's labeling config has no Labels to add to; {_CONFIG_REMEDY}")

    def takes(self, label: str) -> bool:
        return _key(label) in self._labels or (self._tags_everything and _key(label) in self._choices)

    def accepts(self, item: object) -> bool:
        """Whether a stored result still fits the config, which the server asks of one that is copied."""
        if not isinstance(item, dict) or (names := self._controls.get(item.get("from_name"))) is None:
            return False
        value = item.get("value") or {}
        return not names or names.issuperset([*value.get("labels", ()), *value.get("choices", ())])

    def left_out(self, result: Result | None) -> list[str]:
        result = result or Result()
        ticked = [tag for tag in result.tags if _key(tag) in self._choices]
        return [label for label in result.labels if not (self.takes(label) or label in ticked)]

    def fit(self, prediction: Prediction, result: Result | None) -> Prediction:
        """Each of the result's regions has one label."""
        items, result, score = [], result or Result(), prediction.score
        for region in result.regions:
            if option := self._labels.get(_key(region.labels[0])):
                named = region if option.name == region.labels[0] else region._replace(labels=(option.name,))
                items.append(named.to_json(option.control, self.audio_name))
        items += [
            tags_to_json(names, control, self.audio_name) for control, names in self._ticks(result).items()
        ]
        if score is not None and self.left_out(result):  # it must not speak for a label that was left out
            score = max(
                (one.score or 0.0 for one in result.regions if self.takes(one.labels[0])), default=0.0
            )
        return Prediction(prediction.version, score, items)

    def _ticks(self, result: Result) -> dict[str, list[str]]:
        regions = sorted(result.regions, key=lambda one: -(one.score or 0)) if self._tags_everything else []
        ticks: dict[str, list[str]] = {}
        for label in [*result.tags, *(region.labels[0] for region in regions)]:
            if option := self._choices.get(_key(label)):
                names = ticks.setdefault(option.control, [])
                if option.name not in names and not (names and option.is_single):
                    names.append(option.name)
        return ticks


def _tagged(parent: Element, *tags: str) -> list[Element]:
    return [element for element in parent.iter() if element.tag.lower() in tags]


def _options(view: Element, control_tag: str, option_tag: str, audio_name: str) -> dict[str, _Option]:
    """By the folded value and alias. Of two controls with one label, the first takes it."""
    by_value: dict[str, _Option] = {}
    by_alias: dict[str, _Option] = {}
    for control in _tagged(view, control_tag):
        settings = {name.lower(): value for name, value in control.items()}
        if audio_name not in settings.get("toname", "").split(",") or settings.get("perregion") == "true":
            continue
        for element in _tagged(control, option_tag):
            if value := element.get("value"):
                name = element.get("alias") or value
                option = _Option(settings.get("name", ""), name, settings.get("choice") != "multiple")
                by_value.setdefault(_key(value), option)
                by_alias.setdefault(_key(name), option)
    return by_alias | by_value
