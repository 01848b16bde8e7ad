import json

import pytest

from sedtool import audioset


@pytest.mark.parametrize(
    ("labels", "broader"),
    [(audioset.LABELS, audioset.BROADER), (audioset.STRONG_LABELS, audioset.STRONG_BROADER)],
    ids=["clips", "strong"],
)
def test_labels_nest_as_in_the_ontology(data, labels, broader):
    """Among those that have the ontology's own name."""
    nodes = {node["id"]: node for node in json.loads((data / "audioset" / "ontology.json").read_text())}

    def below(node):
        return {name for i in node["child_ids"] for name in (nodes[i]["name"], *below(nodes[i]))}

    named = {node["name"]: node for node in nodes.values() if node["name"] in labels}
    assert len(named) > 400
    for label, node in named.items():
        assert {other for other in named if label in broader[other]} == below(node) & named.keys(), label


def test_renamed_labels_keep_their_place_and_backgrounds_are_no_events():
    assert audioset.BROADER["Glass shatter"] == {"Glass"}
    assert audioset.BROADER["Washing machine"] == set()
    assert audioset.BROADER.keys() >= {*audioset.STRONG_LABELS, *audioset.NON_EVENTS}
    assert {"Background noise", "White noise, pink noise", "Mechanisms"} < audioset.NON_EVENTS
