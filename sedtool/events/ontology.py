"""What is known of labels by their names: which nest, which are vague, and how their sounds repeat."""

from collections.abc import Iterable, Sequence
from typing import Literal

from sedtool import audioset

Rhythm = Literal["counted", "intermittent", "sustained"]

# Groups that a person would write only for want of anything closer.
_VAGUE = frozenset(
    {
        *("Animal", "Domestic animals, pets", "Livestock, farm animals, working animals", "Wild animals"),
        *("Canidae, dogs, wolves", "Canidae, wild dogs, wolves", "Fowl", "Vehicle", "Motor vehicle (road)"),
        *(
            "Rail transport",
            "Emergency vehicle",
            "Non-motorized land vehicle",
            "Alarm",
            "Tools",
            "Mechanisms",
        ),
        *("Musical instrument", "Plucked string instrument", "Keyboard (musical)", "Liquid", "Wood", "Hands"),
        *("Human sounds", "Human voice", "Human group actions", "Human locomotion", "Respiratory sounds"),
        *("Digestive", "Generic impact sounds", "Surface contact", "Brief tone", "Deformable shell"),
    }
)
# Short sounds that come in bouts, and that people count one by one.
_COUNTED = frozenset(
    {
        *("Cough", "Sneeze", "Hiccup", "Burping, eructation", "Finger snapping", "Clapping", "Knock", "Slam"),
        *("Dog", "Bark", "Bow-wow", "Yip", "Meow", "Quack", "Caw", "Croak", "Oink", "Hammer", "Chop"),
        *("Gunshot, gunfire", "Beep, bleep", "Drip", "Bang"),
    }
)
# With all that lies under them. Their quiet moments belong to them.
_SUSTAINED = frozenset(
    {
        *(
            "Music",
            "Singing",
            "Vehicle",
            "Engine",
            "Power tool",
            "Mechanisms",
            "Siren",
            "Church bell",
            "Insect",
        ),
        *("Water", "Wind", "Thunderstorm", "Fire", "Crowd", "Applause", "Typing", "Walk, footsteps", "Run"),
        *("Tick", "Tick-tock", "Heart sounds, heartbeat", "Television", "Radio", "Hum", *audioset.NON_EVENTS),
    }
)
_SIGNALS = frozenset({"Vehicle horn, car horn, honking", "Vehicle horn, car horn, honking, toot", "Toot"})


class Ontology:
    """For one model's labels. Those that AudioSet lacks are related to nothing."""

    def __init__(self, model_labels: Sequence[str]) -> None:
        is_strong = tuple(model_labels) == audioset.STRONG_LABELS
        self._broader = audioset.STRONG_BROADER if is_strong else audioset.BROADER

    def above(self, labels: Iterable[str]) -> frozenset[str]:
        return frozenset().union(*(self._broader.get(label, ()) for label in labels))

    def families(self, labels: frozenset[str]) -> frozenset[str]:
        """Labels that share one of these may be two names for one sound."""
        return (labels | self.above(labels)) - _VAGUE

    def rhythm(self, labels: frozenset[str]) -> Rhythm:
        if labels <= _COUNTED:
            return "counted"
        others = labels - _SIGNALS - _COUNTED
        return "sustained" if (others | self.above(others)) & _SUSTAINED else "intermittent"


def is_vague(labels: frozenset[str]) -> bool:
    return labels <= _VAGUE
