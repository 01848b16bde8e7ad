import pytest

import sedtool as api
from sedtool.events.rule import MapRow
from sedtool.formats.label_map import read_label_map, write_label_map
from tests.conftest import SAMPLE_AUDIO, imports_torch
from tests.quality.conftest import CASES
from tests.sounds import STARTER, records

ROWS = (MapRow("Baby cry, infant cry", "아기", 0.25), MapRow("Dog", "Pet"), MapRow("Cat", "Pet", 0.5))
BODY = '"Baby cry, infant cry",아기,0.25\nDog,Pet,\nCat,Pet,0.5\n'


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (path := tmp_path / "map.csv").write_text(text, encoding=encoding, newline="")
        return path

    return save


@pytest.mark.parametrize(
    "text",
    [
        BODY,
        "Our labels\n\n" + BODY,
        "model_label,project_label,threshold\n" + BODY + "Dog,Pet\n",
        "모델 라벨,프로젝트 라벨,임계값\n" + BODY,
        "Baby cry, infant cry, 아기, 25%\nDog, Pet\nCat, PET, .5",
        "\ufeffPets;;\r\n;;\r\nMODEL LABEL;Label;Threshold\r\nBaby cry, infant cry;아기;0,25\r\n\r\n"
        "Dog;Pet;\r\nCat;Pet;0,5\r\n",
        "Notes\tThreshold\tProject label\tModel label\nloud\t0.25\t아기\tBaby cry, infant cry\n"
        "\t\tPet\tDog\n\t0.5\tPet\tCat\n",
    ],
)
def test_a_map_reads_however_it_was_saved(saved, text):
    assert read_label_map(saved(text)) == ROWS


def test_a_written_map_reads_back_and_holds_no_formula(tmp_path):
    rows = (*ROWS, MapRow("Glass", "=1+1", 0.0025))
    with (path := tmp_path / "map.csv").open("wb") as file:
        write_label_map(file, rows)
    assert read_label_map(path) == rows
    assert b",'=1+1," in path.read_bytes()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "Title\n\nmodel,project\nDog,Pet\nSpeach,Talk\n",
            "line 5: there is no label 'Speach'; the nearest is 'Speech'",
        ),
        ("Dgo,Pet\nCat,Pet\n", "line 1: there is no label 'Dgo'; the nearest is 'Dog'"),
        ("Dog,Pet,30\n", "line 1: the threshold is 30"),
        ("Dog,Pet,high\n", "line 1: the threshold is 'high'"),
        ("Dog,Pet,0,3\n", "line 1: it has too many cells"),
        ("Dog,Pet\nCat,\n", "line 2: 'Cat' has no project label"),
        ("Dog,Pet,0.1\ndog,Pet,0.2\n", "line 2: 'dog' has another threshold"),
        ("model label,project label\n", "maps no labels"),
    ],
)
def test_a_mistake_is_named_with_its_line(sedtool, saved, text, message):
    assert message in sedtool("detect", SAMPLE_AUDIO, *STARTER, "--labels", saved(text), code=2).err


def test_another_encoding_is_refused_before_a_model_loads(sedtool, saved):
    arguments = "detect", SAMPLE_AUDIO, *STARTER, "--labels", saved(BODY, "cp949")
    assert "CSV UTF-8" in sedtool(*arguments, code=2).err
    assert not imports_torch(*arguments, code=2)


def test_the_top_event_is_chosen_after_mapping(sedtool, saved):
    path, street = saved("speech;소리\nSIREN;소리\n"), SAMPLE_AUDIO / "street.ogg"
    detect = "detect", street, *STARTER, "--labels", path, "--format", "jsonl"
    every = records(sedtool(*detect, "--keep", "all"))[0]["events"]
    assert len(every) > 1 and {event["label"] for event in every} == {"소리"}
    top = max(every, key=lambda event: event["confidence"] * (event["offset_s"] - event["onset_s"]))
    assert records(sedtool(*detect, "--keep", "top"))[0]["events"] == [top]
    (found,) = api.detect(street, model="starter", label_map=path, keep="top")
    assert found.events == (api.Event(**top | {"runners_up": ()}),)


def test_headings_in_other_words_apply_both_the_mapping_and_the_threshold(sedtool):
    path = CASES / "label-map-headings" / "map.csv"
    assert read_label_map(path) == (MapRow("Speech", "Voice", 0.99),)
    detect = "detect", SAMPLE_AUDIO, *STARTER, "--keep", "all", "--format", "jsonl"
    mapped = [event for record in records(sedtool(*detect, "--labels", path)) for event in record["events"]]
    plain = records(sedtool(*detect, "--label", "Speech", "--threshold", 0.99))
    assert mapped == [event | {"label": "Voice"} for record in plain for event in record["events"]] != []


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("model label,Ziel,threshold", {"project-label": "Ziel"}),
        ("model label,project label,Grenze", {"threshold": "Grenze"}),
        ("Quelle,Ziel,Grenze", {"model-label": "Quelle", "project-label": "Ziel", "threshold": "Grenze"}),
        (
            "model label,label,project label,threshold",
            {"project-label": "label", "threshold": "project label"},
        ),
    ],
)
def test_unknown_headings_are_listed_and_column_settles_them(sedtool, saved, header, columns):
    path = saved(f"{header}\nSpeech,Voice,0.4\n")
    config = "config", *STARTER[:2], "--labels", path
    err = sedtool(*config, code=2).err
    assert all(repr(heading) in err for heading in header.split(",")) and "--column" in err
    assert '"Voice"' in sedtool(*config, *(f"--column={role}={name}" for role, name in columns.items())).out
    (found,) = api.detect(SAMPLE_AUDIO / "reading.wav", model="starter", label_map=path, columns=columns)
    assert {event.label for event in found.events} == {"Voice"}


def test_a_column_with_no_role_is_named(sedtool, saved):
    config = "config", *STARTER[:2], "--labels"
    assert "warning" in sedtool(*config, saved("model,project,threshold,Owner\nSpeech,Voice,0.4,Al\n")).err
    assert '"Speech"' in sedtool(*config, saved("model,Owner\nSpeech,Al\n"), "--column", "project-label=").out
    assert (
        "fits no label map"
        in sedtool(*config, saved("Speech,Voice\n"), "--column", "threshold=x", code=2).err
    )
    assert "fits no table" in sedtool(*config, saved("Speech,Voice\n"), "--column", "onset=x", code=2).err
