"""A table is understood whole, or refused with its cause."""

import pytest

from tests.quality.conftest import CASES, TWO_DOGS

RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"
KALEIDOSCOPE = "INDIR,FOLDER,IN FILE,CHANNEL,OFFSET,DURATION"
ALL = (2, 2, 2)


def rows(header, row):
    """The events of TWO_DOGS, each as the row with its number, onset, offset and duration filled in."""
    spans = (1, 1, 2, 1), (2, 65, 66.5, 1.5)
    lines = [row.format(n=n, on=on, off=off, length=length) for n, on, off, length in spans]
    return "\n".join([*filter(None, [header]), *lines, ""])


def case(score, path, *options, code=0):
    folder = CASES / path.partition("/")[0]
    return score(CASES / path, *options, predictions=next(folder.glob("pred.*")), code=code)


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("duration-column/ref.csv", ""),
        ("first-row-dropped/ref.csv", ""),
        ("raven-joined/ref.txt", ""),
        ("sonic-visualiser-regions/a.txt", "left out '2'"),
        ("label-column-names/birdnet.csv", ""),
        ("label-column-names/birdnet.txt", ""),
        ("label-column-names/calltype", ""),
        ("label-column-names/name/a.csv", ""),
        ("two-label-columns/a.Table.1.selections.txt", "'Species' as the label, and left out 'Annotation'"),
        ("raven-blank-label/a.Table.1.selections.txt", "line 4: it has no label"),
        ("audacity-blank-label/a.txt", "line 2: it has no label"),
        ("dcase-few-shot/ref.csv", ""),
        ("praat-textgrid/utf8", ""),
        ("praat-textgrid/utf16/a.TextGrid", ""),
        ("space-separated-labels/a.txt", ""),
    ],
)
def test_a_reported_file_gives_its_two_events(score, path, said):
    scored = case(score, path)
    assert scored.event == ALL
    assert said in scored.err and ("warning" in scored.err) == bool(said)


def test_a_table_with_only_a_header_is_a_recording_with_no_events(score):
    assert case(score, "raven-empty-table/ref").event == (1, 2, 1)


def test_a_table_with_no_labels_asks_for_one(score):
    path = "no-label-column/a.Table.1.selections.txt"
    assert "--default-label" in case(score, path, code=2).err
    assert case(score, path, "--default-label", "Dog").event == ALL


@pytest.mark.parametrize("blank", ["3\t4\t\n", f"{RAVEN}\tAnnotation\n1\tS 1\t1\t3\t4\t0\t9\t\n"])
def test_a_file_with_only_an_unnamed_box_passes_among_files_with_labels(score, blank):
    scored = score({"a.txt": rows("", "{on}\t{off}\tDog"), "b.txt": blank}, name="mixed")
    assert scored.event == ALL and "b.txt, line" in scored.err
    assert "--default-label" in score({"a.txt": blank, "b.txt": blank}, name="blank", code=2).err


def test_running_times_are_refused_where_no_duration_is_known(score):
    assert "File Offset (s)" in case(score, "raven-sequence-no-offset/ref.txt", code=2).err


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.BirdNET.results.txt", rows("", "{on}\t{off}\tCanis familiaris, Dog\t0.8123")),
        (
            "a.BirdNET.results.r.csv",
            rows(
                "filepath,start,end,scientific_name,common_name,confidence,lat,lon,week,min_conf,model",
                "/x/a.wav,{on},{off},Canis,Dog,0.8,-1,-1,-1,0.1,B.tflite",
            ),
        ),
        (
            "a.BirdNET.selection.table.txt",
            rows(
                f"{RAVEN}\tSpecies Code\tCommon Name\tAnnotation", "{n}\tS 1\t1\t{on}\t{off}\t0\t9\td\tDog\t"
            )
            + "3\tS 1\t1\t0\t3\t0\t9\tnocall\tnocall\t\n",
        ),
        (
            "id.csv",
            rows(
                f"{KALEIDOSCOPE},TIME,AUTO ID*,Dur,MANUAL ID",
                "D:\\b,n1,a.wav,0,{on},{length},21:30:00,Cat,4,Dog",
            ),
        ),
        ("cluster.csv", rows(f"{KALEIDOSCOPE},TOP1MATCH*,MANUAL ID", "D:\\b,,a.wav,0,{on},{length},Dog,")),
        ("id.csv", f"{KALEIDOSCOPE},AUTO ID,MANUAL ID\nx,,a.wav,0,1,1,Cat,Dog\nx,,a.wav,0,65,1.5,Dog,\n"),
        (
            "warbler.csv",
            rows(
                '"","sound.files","selec","start","end","top.freq","species"',
                '"{n}","a.wav",{n},{on},{off},8,"Dog"',
            ),
        ),
        ("r.txt", rows('"sound.files" "start" "end" "label"', '"a.wav" {on} {off} "Dog"')),
        (
            "generic.csv",
            rows(
                "label,onset_s,offset_s,onset_sample,offset_sample,notated_path,annot_path,sequence,annotation",
                "Dog,{on},{off},7,9,a.wav,a.mat,0,0",
            ),
        ),
        ("a.wav.csv", rows("onset_s,offset_s,label", "{on},{off},Dog")),
        ("a_annotations.csv", rows("name,start_seconds,stop_seconds", "Dog,{on},{off}")),
        (
            "strong.tsv",
            rows("segment_id\tstart_time_seconds\tend_time_seconds\tlabel", "a\t{on}\t{off}\t/m/0bt9lr"),
        ),
        (
            "framed.tsv",
            rows("segment_id,start,end,label,present", "a,{on},{off},Dog,PRESENT")
            + "a,5,6,Dog,NOT_PRESENT\n",
        ),
        ("meta.txt", rows("", "audio/a.wav\tstreet\t{on}\t{off}\tDog\tmixture")),
        ("a.csv", rows("TIME,VALUE,DURATION,LABEL", "{on},7,{length},Dog")),
        ("a.txt", rows("", "{on}\t{off}\tDog\n\\\t200.0\t4000.0")),
        ("a.txt", rows("# start duration label", "{on}\t{length}\tDog")),
        ("a.lab", rows("Our labels", "  {on}  {off}\tDog")),
        ("a.txt", rows("Begin Time (s)\tDelta Time (s)\tSpecies", "{on}\t{length}\tDog")),
        ("x.txt", rows("Begin File\tFile Offset (s)\tDelta Time (s)\tSpecies", "a.wav\t{on}\t{length}\tDog")),
        ("x.csv", rows("path,filename,onset,offset,duration,label", "/data,a.wav,{on},{off},300,Dog")),
        ("x.csv", rows("Survey, spring", "a.wav,{on},{off},Dog") + "quiet.wav,NA,NA,NA\n"),
        ("a.csv", "start_ms,EndMs,label\n1000,2000,Dog\n65000,66500,Dog\n"),
        ("a.csv", "Start [s];Duration (ms);Label\n1;1000;Dog\n65;1500;Dog\n"),
        ("a.csv", f"start (min),end (min),label\n{1 / 60},{2 / 60},Dog\n{65 / 60},{66.5 / 60},Dog\n"),
        ("a.csv", "Start (hh:mm:ss),End (hh:mm:ss),Label\n00:00:01,00:00:02,Dog\n00:01:05,00:01:06.5,Dog\n"),
        ("a.csv", "start,end,label\n1000 ms,2 s,Dog\n1:05,66500ms,Dog\n"),
    ],
)
def test_each_tools_layout_and_unit_is_understood(score, name, text):
    assert score(text, "--collar", 1e-6, name=name).event == ALL


@pytest.mark.parametrize(
    ("text", "said", "choices"),
    [
        (
            rows("Datei,Von,Dauer,Art", "a.wav,{on},{length},Dog"),
            "'Datei', 'Von', 'Dauer', 'Art'",
            "recording=Datei onset=Von duration=Dauer label=Art",
        ),
        (
            rows("t0\tlen\twhat", "{on}\t{length}\tDog"),
            "'t0', 'len', 'what'",
            "onset=t0 duration=len label=what",
        ),
        (rows("file,von,bis,label", "a.wav,{on},{off},Dog"), "'von', 'bis'", "onset=von offset=bis"),
        (rows("Datei,start,end,label", "a.wav,{on},{off},Dog"), "'Datei' may name", "recording=datei"),
        (rows("start,end,Art", "{on},{off},Dog"), "--default-label", "label=Art"),
        (rows("start,end,Class,Species", "{on},{off},Mammal,Dog"), "'Class' and 'Species'", "label=Species"),
        (rows("", "{on}\t7\t{length}\tDog"), "no header", "onset=1 duration=3 label=4"),
        (rows("", "{n},{on},{off},Dog"), "no header", "onset=2 offset=3 label=4"),
        (rows("offset,until,label", "{on},{off},Dog"), "'until'", "onset=offset offset=until"),
        (rows("time_min,time_max,label", "{on},{off},Dog"), "'time_max'", "onset=time_min offset=time_max"),
    ],
)
def test_a_refusal_lists_the_headings_and_column_settles_it(score, text, said, choices):
    err = score(text, code=2).err
    assert said in err and "--column" in err
    scored = score(text, *(f"--column={choice}" for choice in choices.split()))
    assert scored.event == ALL and "warning" not in scored.err


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "onset_sample,offset_sample,label\n16000,32000,Dog\n",
            "'onset_sample' cannot be turned into seconds",
        ),
        ("onset_s,offset_s,onset_sample,offset_sample,label\n,,1,2,Dog\n", "cannot be turned into seconds"),
        ("start (beats),end (beats),label\n1,2,Dog\n", "cannot be turned into seconds"),
        ("start,end_ms,label\n1,2000,Dog\n", "'start' has none"),
        ("start_ms\tend_ms\tlabel\n1,000\t2,000\tDog\n", "could be read in two ways"),
        ("start_ms;end_ms;label\n1.000;2.000;Dog\n", "could be read in two ways"),
        ("start;end;label\n0,5;1.200;Dog\n", "could be read in two ways"),
        ("1.0\t7.5\t0.25\n", "no header"),
        ("file,date,time,duration,label\na.wav,2024-05-01,06:00:01,1,Dog\n", "'date', 'time'"),
        ("clip1,,,Dog\nclip2,1,2,Dog\n", "'clip1'"),
        ("start (mm:ss),end (mm:ss),label\n1.05,1.06,Dog\n", "give a time"),
        ("start,end,label\n1:75,1:80,Dog\n", "the onset is '1:75'"),
        ("start\tend\tlabel\n1\t3\t4\tDog\n2\t5\t6\tDog\n", "too many cells"),
        ("a.wav\t7\t8\tDog\n" + TWO_DOGS, "line 1: this row is above the header"),
        ("file,start,end,Dog\na.wav,1,2,POS\na.wav,3,4,PSO\n", "line 3: 'Dog' is 'PSO'"),
        (
            "Begin Time (s)\tEnd Time (s)\tFile Offset (s)\tTag\n1\t2\t1\tDog\n63\t64\t3\tDog\n",
            "'Begin File'",
        ),
    ],
)
def test_what_could_be_misread_is_refused(score, text, said):
    assert said in score(text, code=2).err


@pytest.mark.parametrize(
    ("choice", "said"),
    [("label=Speceis", "'event_label'"), ("colour=x", "no column has the role"), ("label", "give a role")],
)
def test_a_choice_that_cannot_be_followed_is_refused(score, choice, said):
    assert said in score(TWO_DOGS, "--column", choice, code=2).err


def test_choices_serve_the_predictions_too(score):
    found, true = (rows(f"file,start,end,{heading}", "a.wav,{on},{off},Dog") for heading in ("Guess", "Art"))
    assert score(true, "--column", "label=Art", "--column", "label=Guess", predictions=found).event == ALL


def test_only_the_views_of_one_selection_are_one_event(score):
    views = rows("", "1\tWaveform 1\t1\t{on}\t{off}\t0\t9\tDog\n1\tSpectrogram 1\t1\t{on}\t{off}\t0\t9\tDog")
    assert score(f"{RAVEN}\tSpecies\n{views}").event == ALL
    assert score(f"{RAVEN}\tSpecies\n{views}{views}").event == (2, 2, 4)
    assert score("Selection,start,end,label\n1,1,2,Dog\n1,1,2,Dog\n1,65,66.5,Dog\n").event == ALL


def test_a_raven_table_that_is_named_after_another_recording_may_be_a_sequence(score):
    text = rows(f"{RAVEN}\tBegin File\tSpecies", "{n}\tS 1\t1\t{on}\t{off}\t0\t9\ta.wav\tDog")
    assert score(text, name="a.Table.1.selections.txt").event == ALL
    assert "File Offset (s)" in score(text, name="first.Table.1.selections.txt", code=2).err


def test_a_space_separated_label_may_have_spaces(score):
    found = TWO_DOGS.replace("Dog", "Dog bark")
    assert score(rows("", "{on} {off} Dog bark"), predictions=found).event == ALL


def test_the_guard_before_a_formula_is_undone(score):
    guarded = rows("file\tstart\tend\tlabel", "'=a.wav\t{on}\t{off}\t'-Dog")
    assert score(guarded, predictions=guarded.replace("'", "")).event == ALL


def textgrid(*tiers):
    """In Praat's short form."""
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", 0, 70, "<exists>", len(tiers)]
    for kind, name, entries in tiers:
        lines += [f'"{kind}"', f'"{name}"', 0, 70, len(entries)]
        lines += [f'"{value}"' if isinstance(value, str) else value for entry in entries for value in entry]
    return "".join(f"{line}\n" for line in lines)


def test_a_textgrids_tiers_are_named_and_can_be_chosen(score):
    dogs = [(0, 1, ""), (1, 2, "Dog"), (2, 65, ""), (65, 66.5, "Dog"), (66.5, 70, "")]
    tiers = ("TextTier", "marks", [(3, "click")]), ("IntervalTier", "sky", [(0, 70, "Rain")])
    text = textgrid(*tiers, ("IntervalTier", "animals", dogs))
    together = score(text, name="a.TextGrid")
    assert together.event == (2, 2, 3) and "1 point" in together.err and "'sky', 'animals'" in together.err
    assert score(text, "--column", "label=animals", name="a.TextGrid").event == ALL
    assert "stops at 65 of 70 s" in score(text[:-20], name="a.TextGrid").err
    assert "not a whole TextGrid" in score(text[:60], name="a.TextGrid", code=2).err


def test_a_folder_loses_no_rows_in_silence(score):
    files = {
        "a.txt": "1\t2\tDog\n",
        "all.tsv": "a.wav\t1\t2\tDog\na.wav\t65\t66.5\tDog\n",
        "a.csv": "8,9,Cat\n",
    }
    others = {"more.xlsx": "", "BirdNET_analysis_params.csv": "Overlap\n0\n", "a.wav": "", "none.csv": ""}
    scored = score(files | others, name="folder")
    assert scored.event == (2, 2, 3)
    assert all(name in scored.err for name in ("more.xlsx", "params.csv", "none.csv", "twice"))
