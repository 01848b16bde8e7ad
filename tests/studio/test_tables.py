"""Pushing other programs' results for review."""

import pytest

from tests.conftest import imports_torch
from tests.studio.conftest import labels_in, labels_of

BIRDNET = "Start (s),End (s),Scientific name,Common name,Confidence\n"
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tSpecies\n"


def push(site, *arguments, code=0, **more):
    return site.sedtool("push", *arguments, "--project", site.title, code=code, **more)


def test_a_folder_of_results_is_reviewed_and_comes_back(site, tmp_path):
    site.add("a.wav"), site.add("b.ogg", "street.ogg"), site.add("not analysed.mp3", "radio.mp3")
    (folder := tmp_path / "BirdNET, May").mkdir()
    (folder / "a.BirdNET.results.csv").write_text(BIRDNET + "3.0,6.0,Strix aluco,Tawny Owl,0.81\n")
    (folder / "b.BirdNET.results.csv").write_text(BIRDNET)
    assert "not analysed.mp3" in push(site, site.folder, "--results", folder).err
    assert site.project["model_version"].startswith("sedtool-table-birdnet-may-")
    assert labels_in(site.project["label_config"]) == ["Tawny Owl"]
    assert not imports_torch("push", site.folder, "--results", folder, "--project", site.title)
    assert site.counts == [1, 1]
    for task in site.tasks:
        site.accept(task)
    assert site.pull("--format", "csv").splitlines()[1:] == [
        "a.wav,Tawny Owl,3.000000,6.000000,0.81",
        "b.ogg,,,,",
    ]


def test_a_changed_table_replaces_its_prediction(site, tmp_path):
    site.add("a.wav")
    site.create()
    for label in ("Dog", "Cat"):
        (table := tmp_path / "a.Table.1.selections.txt").write_text(
            f"{RAVEN}1\tSpectrogram 1\t1\t1\t2\t0\t900\t{label}\n"
        )
        push(site, table, site.folder)
    assert site.counts == [1] and site.stream() == [["Cat"]]


def test_a_table_alone_finds_the_recordings_that_it_names(site):
    site.add("deep/a.wav")
    (table := site.folder / "found.csv").write_text("wo;von;bis;was\ndeep/a.wav;1,5;2;Dog\n")
    roles = [f"--column={one}" for one in ("recording=wo", "onset=von", "offset=bis", "label=was")]
    push(site, table, *roles, "--upload")
    assert [labels_of(task["predictions"][0]) for task in site.tasks] == [["Dog"]]


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ("a.wav,1,900,Dog", [], "past the recording's end"),
        ("b.wav,1,2,Dog", [], "no recording is in"),
        ("a.wav,1,2,Dog", ["--threshold", 0.5], "made already"),
        ("a.wav,1,2,Dog", ["--column", "label=Speces"], "Speces"),
    ],
)
@pytest.mark.parametrize("server", ["stand-in"], indirect=True)
def test_results_that_do_not_fit_are_explained(site, row, options, message):
    site.add("a.wav")
    table = f"file,onset,offset,label\n{row}\n".encode()
    assert message in push(site, site.folder, "--results", "-", *options, stdin=table, code=2).err
    assert site.server.projects(site.title) == []
