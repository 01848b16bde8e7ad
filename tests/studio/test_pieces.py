"""Long recordings as short tasks, and their annotations back on the recording's own clock."""

import io
import json
import subprocess
from itertools import pairwise

import numpy as np
import pytest
import soundfile

from sedtool.audio.mono import load_mono
from tests.conftest import COMMAND, SAMPLE_AUDIO, imports_torch
from tests.studio.conftest import IMPORT, STARTER, labels_of, regions

RATE = 16_000
ALL = ("--keep", "all")


def write(path, samples, rate_hz=RATE):
    path.parent.mkdir(exist_ok=True)
    soundfile.write(path, samples, rate_hz, "PCM_16")
    return path


def hiss(seconds, seed=0, level=0.05):
    return np.random.default_rng(seed).uniform(-level, level, round(seconds * RATE))


@pytest.fixture
def night(site):
    """About 75 s of real sounds."""
    names = "street.ogg", "reading.wav", "breaking_glass.flac", "radio.mp3", "street.ogg", "reading.wav"
    parts = [np.pad(load_mono(SAMPLE_AUDIO / name, RATE), RATE) for name in names]
    return write(site.folder / "night.wav", np.concatenate(parts))


def spans(site):
    return sorted(tuple(task["meta"]["span_s"]) for task in site.tasks)


def tile(spans_s, path):
    edges = [0, *(edge for span in spans_s for edge in span), soundfile.info(path).duration]
    return edges[::2] == pytest.approx(edges[1::2], abs=1e-6)


def push_table(site, rows, *options, code=0):
    (table := site.folder.with_suffix(".csv")).write_text(
        "file,label,onset,offset,confidence\n" + "".join(f"a.wav,{x},{on},{off},0.5\n" for x, on, off in rows)
    )
    return site.sedtool("push", site.folder, table, "--project", site.title, *options, code=code)


def pulled(site):
    return [(row["label"], row["onset_s"], row["offset_s"]) for one in site.pull() for row in one["events"]]


def test_pieces_that_are_accepted_and_pulled_equal_detection_on_the_whole(site, night, proxy):
    site.push("--piece", 10, *ALL)
    assert tile(spans(site), night) and all(4 <= end - start <= 15 for start, end in spans(site))
    played = [soundfile.read(io.BytesIO(audio))[0] for audio in site.audio]
    assert np.array_equal(np.concatenate(played), soundfile.read(night)[0])
    assert site.storages == []
    proxy.seen.clear()
    assert not imports_torch("push", site.folder, "--project", site.title, *STARTER, *ALL, "--no-cache")
    assert "nothing new" in site.push("--piece", 20, *ALL).err and proxy.writes == []
    for task in site.tasks:
        site.accept(task)
    assert len(site.pull("--format", "csv").splitlines()) > 8
    assert (
        site.pull("--format", "csv") == site.sedtool("detect", site.folder, *STARTER, "--format", "csv").out
    )


def test_cuts_stay_for_a_later_model_and_for_ready_tasks(site, night):
    site.push("--piece", 10, "--label", "Siren", "--add-label", "Speech")
    before = [(task["id"], task["data"]["audio"], task["meta"]["span_s"]) for task in site.tasks]
    site.push("--label", "Speech", *ALL)
    assert {label for task in site.tasks for label in labels_of(task["predictions"][0])} == {"Speech"}
    detect = "detect", site.folder, *STARTER, "--label", "Speech"
    assert "nothing new" in site.pipe(site.sedtool(*detect, *ALL).out).err
    assert "--keep all" in site.pipe(site.sedtool(*detect).out, code=2).err
    assert [(task["id"], task["data"]["audio"], task["meta"]["span_s"]) for task in site.tasks] == before
    assert set(site.counts) == {1}


def test_each_piece_shows_its_own_top_events(site, night):
    site.push("--piece", 10, *ALL)
    every = [labels_of(task["predictions"][0]) for task in site.tasks]
    site.push()
    top = [labels_of(task["predictions"][0]) for task in site.tasks]
    assert all(set(kept) >= set(found) for kept, found in zip(top, every, strict=True))
    assert sum(map(len, top)) < sum(map(len, every))
    counts = [task["meta"]["repeats_left_out"] for task in site.tasks]
    assert counts == [max(0, len(found) - len(kept)) for kept, found in zip(top, every, strict=True)]


@pytest.mark.parametrize("rate_hz", [RATE, 22_050])
def test_cuts_avoid_events_and_take_the_quiet(site, rate_hz):
    samples = np.random.default_rng(0).uniform(-0.3, 0.3, (30 * rate_hz, 2))
    for start_s in (9.5, 12.0, 19.0):  # the first is within an event
        samples[round(start_s * rate_hz) : round((start_s + 0.6) * rate_hz)] *= 0.01
    write(site.folder / "a.wav", samples + 0.2, rate_hz)
    push_table(site, [("Dog", 8, 11), ("Wind", 0, 30)], "--piece", 10)
    assert [end for _, end in spans(site)] == pytest.approx([12.3, 19.3, 30], abs=0.1)


def test_an_event_that_a_cut_divides_is_rejoined_and_events_that_only_meet_there_are_not(site):
    write(site.folder / "a.wav", hiss(30))
    push_table(site, [("Dog", 1, 2), ("Cat", 3, 4)], "--piece", 10)
    (_, first), (_, second), _ = spans(site)
    rows = [("Dog", 0.5, 29.5), ("Cat", 5, first), ("Cat", first, second - 0.02), ("Cat", second, 25)]
    push_table(site, rows := [(label, round(on, 2), round(off, 2)) for label, on, off in rows])
    assert [len(task["predictions"][0]["result"]) for task in site.tasks] == [2, 2, 2]
    for task in site.tasks:
        site.accept(task)
    assert pulled(site) == rows


def test_regions_drawn_up_to_a_cut_are_one_event_and_open_pieces_count_for_nothing(site, tmp_path):
    write(site.folder / "a.wav", hiss(40))
    push_table(site, [("Dog", 1, 2), ("Cat", 38, 39)], "--piece", 10)
    (_, cut), (_, end), *_ = spans(site)
    drawn = [[("Dog", 4, cut + 0.01)], [("Dog", 0.03, 2), ("Cat", 0, 1)]]
    for task, some in zip(site.tasks, drawn, strict=False):
        result = regions(*(label for label, _, _ in some))
        for item, (_, onset_s, offset_s) in zip(result, some, strict=True):
            item["id"] += str(task["id"])
            item["value"] |= {"start": onset_s, "end": offset_s}
        site.annotate(task, result)
    assert pulled(site) == [("Dog", 4, pytest.approx(cut + 2)), ("Cat", cut, pytest.approx(cut + 1))]
    assert "only parts of" in site.sedtool("pull", "--project", site.title).err
    site.pull("-o", kept := tmp_path / "kept.jsonl")
    assert json.loads(kept.read_text())["checked_s"] == [[0, end]]
    for reference in (("--project", site.title), ("--reference", kept)):
        scored = site.sedtool("evaluate", site.folder.with_suffix(".csv"), *reference, "--format", "json")
        assert json.loads(scored.out)["overall"]["overlap"]["predicted"] == 1


@pytest.mark.parametrize("in_a_folder", [False, True])
def test_a_killed_push_is_finished_by_the_next_with_nothing_twice(site, night, proxy, in_a_folder):
    options = ["--piece", 2, *(["--piece-dir", f"{site.folder}-pieces"] if in_a_folder else [])]

    def kill_once_it_lands(exchange):
        reply = exchange.forward()
        process.kill()
        return reply

    proxy.on(IMPORT + "return", kill_once_it_lands)
    command = [*COMMAND, "push", site.folder, "--project", site.title, *STARTER, *options]
    with subprocess.Popen(list(map(str, command))) as process:
        assert process.wait(120) == -9
    landed = spans(site)
    assert landed and not tile(landed, night)
    if in_a_folder:
        assert "--piece-dir" in site.push(code=1).err and spans(site) == landed
    site.push(*options, "--threshold", 0.2)
    assert tile(spans(site), night) and spans(site)[: len(landed)] == landed and set(site.counts) == {1}
    assert site.storages == [f"{site.folder}-pieces"] * in_a_folder
    assert sum(soundfile.info(io.BytesIO(one)).frames for one in site.audio) == soundfile.info(night).frames


def test_pieces_take_the_place_of_a_whole_task_that_nobody_has_begun(site):
    for number, name in enumerate(("a.wav", "begun.wav", "short.wav")):
        write(site.folder / name, hiss(20 if name == "short.wav" else 310, number)[::16], 1000)
    assert "--piece 60 makes short tasks of 'a.wav', 'begun.wav'" in site.push().err
    site.server.api("POST", f"tasks/{site.tasks[1]['id']}/drafts", {"result": regions("Cat")})
    assert site.push("--piece", 100, "--dry-run").out == "add\ta.wav at 00:00:00\nremove\ta.wav\n"
    said = site.push("--piece", 100).err
    assert "--piece" not in said and "repeat" not in said
    names = [task["data"]["recording"] for task in site.tasks]
    assert names == ["begun.wav", "short.wav", "a.wav", "a.wav", "a.wav"]
    assert "nothing new" in site.push().err


def test_pieces_follow_a_rename_stay_deleted_and_are_shared_by_equal_files(site, night):
    site.push("--piece", 30)
    site.server.api("DELETE", f"tasks/{site.tasks[1]['id']}")
    before = spans(site)
    night.rename(renamed := site.folder / "dawn.wav")
    (site.folder / "same.wav").write_bytes(renamed.read_bytes())
    site.push("--piece", 30)
    assert spans(site) == before and {task["data"]["recording"] for task in site.tasks} == {"dawn.wav"}
    assert "nothing new" in site.push("--piece", 30).err
    site.push("--restore")
    assert tile(spans(site), renamed)


def test_skip_empty_sends_a_small_share_of_the_empty_pieces_and_no_more_on_later_nights(site, proxy):
    write(site.folder / "a.wav", hiss(400)[::8], 2000)
    options = "--piece", 4, "--skip-empty"
    assert "left out with no events" in push_table(site, [("Dog", 50, 51)], *options).err
    first = spans(site)
    assert 5 <= len(first) <= 6 and sum(task["data"]["events"] for task in site.tasks) == 1
    assert push_table(site, [("Dog", 50, 51)], *options, "--dry-run").out == ""
    quiet_s = next((end + start) / 2 for (_, end), (start, _) in pairwise(first) if start - end > 10)
    push_table(site, [("Dog", 50, 51), ("Dog", quiet_s, quiet_s + 0.5)], "--skip-empty")
    assert len(set(spans(site)) - set(first)) == 1 and set(first) < set(spans(site))
    push_table(site, [("Dog", 50, 51)])
    assert tile(spans(site), site.folder / "a.wav")


def test_skip_empty_leaves_out_most_silent_recordings_and_then_needs_no_model(site):
    site.add("speech.wav")
    for number in range(60):
        write(site.folder / f"{number}.wav", np.zeros(RATE + number))
    site.push("--skip-empty")
    assert 2 <= len(site.tasks) <= 8 and site.url("speech.wav") in site.links
    assert not imports_torch(
        "push", site.folder, "--project", site.title, *STARTER, "--skip-empty", "--no-cache"
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--piece", 0], "give 2 to"),
        (["--piece", "nan"], "give 2 to"),
        (["--piece", 60, "--url-prefix", "s3://bucket"], "give --piece-dir"),
        (["--piece", 60, "--piece-dir", "{folder}/pieces"], "would pass for recordings"),
        (["--piece", 60, "--piece-dir", "/elsewhere"], "outside the audio root"),
        (["--piece-dir", "{folder}-pieces", "--upload"], "either --upload or --piece-dir"),
    ],
)
@pytest.mark.parametrize("server", ["stand-in"], indirect=True)
def test_options_that_cannot_work_are_refused_at_once(site, proxy, options, message):
    site.add("a.wav")
    assert message in site.push(*(str(one).format(folder=site.folder) for one in options), code=2).err
    assert proxy.seen == []
