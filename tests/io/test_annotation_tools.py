"""What ELAN, BORIS and Label Studio export, and what is written for them."""

import csv
import json

import numpy as np
import pympi
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from skaction import Segment
from skaction.io import read_segments, write_segments

GROOM, BITE = ("groom", 30, 75), ("bite", 180, 181)


def rows(text, separator="\t"):
    return "".join(separator.join(line.strip().split("|")) + "\n" for line in text.splitlines())


EVENTS = """\
    Observation id|Source|Time offset (s)|Subject|Behavior|Behavior type|Time|Media file name
    one|player #1:C:/films/a.mp4|0|Ann|groom|START|1.000|C:/films/a.mp4
    one|player #1:C:/films/a.mp4|0|Ann|groom|STOP|2.500|C:/films/a.mp4
    one|player #1:C:/films/a.mp4|0|Ann|bite|POINT|6.000|C:/films/a.mp4"""
BORIS = {
    "events": EVENTS,
    "aggregated": """Observation id|Time offset (s)|Subject|Behavior|Behavior type|Start (s)|Stop (s)|Duration (s)|Media file name|Image index start|Comment start
        one|-0.5|Ann|groom|STATE|0.500|2.000|1.500|/home/ann/a.mp4|15|long
        one|-0.5|Ann|bite|POINT|5.500|5.500|NA|/home/ann/a.mp4|165|""",  # noqa: E501
    "events of version 7": """Observation id|one|||||
        ||||||
        Player #1|a.mp4|||||
        Time offset (s)|10.0|||||
        variable|value|||||
        weight|12|||||
        Time|Media file path|Total length|FPS|Subject|Behavior|Status
        11.000|a.mp4|60.000|25.0|Ann|groom|START
        12.500|a.mp4|60.000|25.0|Ann|groom|STOP
        16.000|a.mp4|60.000|25.0|Ann|bite|POINT""",
}


@pytest.mark.parametrize("separator", "\t,;")
@pytest.mark.parametrize("form", BORIS)
def test_boris_gives_states_and_point_events_in_the_time_of_the_media(write, form, separator):
    assert read_segments(write(rows(BORIS[form], separator)), 30) == {"a.mp4": [GROOM, BITE]}


def test_boris_pairs_each_subjects_own_events(write):
    path = write(
        rows("""Observation id|Subject|Behavior|Behavior type|Time|Media file name
        yard|Ann|run|START|1.0|NA
        yard|Bob|run|START|2.0|NA
        yard|Bob|run|STOP|3.0|NA
        yard|Ann|run|STOP|4.0|NA""")
    )
    assert read_segments(path, 1) == {"yard": [("run", 1, 4), ("run", 2, 3)]}
    assert read_segments(path, 1, "Bob") == {"yard": [("run", 2, 3)]}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("STOP", "POINT", "line 2 has an unpaired START of 'groom'"),
        ("START", "POINT", "line 3 has an unpaired STOP"),
        ("a.mp4|0", "a.mp4;C:/films/b.mp4|0", "several media files"),
        ("6.000|C:/films/a", "6.000|C:/films/b", "several media files"),
        ("2.500", "NA", "line 3, column 'Time'"),
    ],
)
def test_boris_events_that_cannot_be_placed_are_named(write, old, new, message):
    with pytest.raises(ValueError, match=message):
        read_segments(write(rows(EVENTS.replace(old, new))), 30)


ELAN_TABLES = {
    "with a header": (
        "Tier|Begin Time - ss.msec|End Time - ss.msec|Annotation|File\nhand|1.0|2.5|groom|a.mp4",
        "a.mp4",
    ),
    "by default": ("hand||00:00:01.000|1.0|00:00:02.500|2.5|00:00:01.500|1.5|groom", "clip"),
    "in milliseconds": ("hand|Ann|1000|2500|1500|groom", "clip"),
    "bare": ("hand|1.0|2.5|groom", "clip"),
    "of several files": ("hand||1.0|2.5|1.5|groom|a.eaf|/home/ann/a.eaf", "a.eaf"),
    "below the media": ('"#file:///a.mp4 -- offset: 0"\nhand||1.0|2.5|groom', "clip"),
    "a column a tier, in French": (
        "Temps de départ - hh:mm:ss.ms|Temps de fin - hh:mm:ss.ms|Durée - hh:mm:ss.ms|hand|face\n"
        "00:00:01.000|00:00:02.500|00:00:01.500|groom|",
        "clip",
    ),
}


@pytest.mark.parametrize("form", ELAN_TABLES)
def test_elans_tables_need_no_column_names(write, form):
    text, key = ELAN_TABLES[form]
    path = write(rows(text), "clip.txt")
    assert read_segments(path, 30) == read_segments(path, 30, tier="hand") == {key: [GROOM]}
    with pytest.raises(ValueError, match="fps="):
        read_segments(path)


@pytest.fixture
def eaf(tmp_path):
    document = pympi.Eaf()
    document.add_linked_file("file:///C:/my%20films/a%20b.mp4", time_origin=500)
    document.add_linguistic_type("gloss", "Symbolic_Association", timealignable=False)
    document.add_tier("hand")
    document.add_tier("meaning", ling="gloss", parent="hand")
    document.add_annotation("hand", 500, 2000, "B")
    document.add_annotation("hand", 3000, 4000, "b")
    document.add_ref_annotation("meaning", "hand", 1000, "groom")
    document.to_file(tmp_path / "notes.eaf")
    return tmp_path / "notes.eaf"


def test_eaf_gives_a_tier_in_the_time_and_under_the_name_of_its_media(eaf):
    assert read_segments(eaf, 30, "hand") == {"a b.mp4": [("B", 30, 75), ("b", 105, 135)]}
    assert read_segments(eaf, 30, "meaning") == {"a b.mp4": [GROOM]}
    assert read_segments(eaf, 30, "default") == {"a b.mp4": []}
    assert len(read_segments(eaf, 30, ["hand", "meaning"])["a b.mp4"]) == 3


@pytest.mark.parametrize(
    ("old", "new", "options", "message"),
    [
        ("", "", {"fps": 30}, r"tiers \['hand', 'meaning'\]\. Choose"),
        ("", "", {"fps": 30, "tier": "foot"}, "no tier 'foot'"),
        ("", "", {"tier": "hand"}, "fps="),
        ("</TIER>", "", {"fps": 30}, "damaged"),
        (' TIME_VALUE="4000"', "", {"fps": 30, "tier": "hand"}, "'b'.*no time"),
        (">b<", "><", {"fps": 30, "tier": "hand"}, "at 3.5 s.*no label"),
    ],
)
def test_eaf_faults_are_named(eaf, old, new, options, message):
    eaf.write_text(eaf.read_text().replace(old, new))
    with pytest.raises(ValueError, match=f"notes.eaf.*{message}"):
        read_segments(eaf, **options)


def region(label, start, end):
    return {"ranges": [{"start": start, "end": end}], "timelinelabels": [label]}


def answer(*values, **more):
    return {"result": [{"from_name": "videoLabels", "value": value} for value in values], **more}


def test_label_studio_gives_the_latest_answer_and_no_unchecked_prediction(write):
    right = answer(region("groom", 31, 75), region("bite", 181, 181), updated_at="2025-02-01")
    tasks = [
        {
            "data": {"video": "/data/upload/3/0f3a9c1e-a.mp4"},
            "annotations": [
                right,
                answer(region("old", 1, 5), updated_at="2025-01-01"),
                answer(was_cancelled=True, updated_at="2025-03-01"),
            ],
        },
        {"data": {"video": "/data/local-files/?d=films/b%20c.mp4"}, "annotations": [answer()]},
        {"data": {"video": "d.mp4"}, "annotations": [], "predictions": [right]},
        {
            "data": {"video_url": "s3://films/e.mp4"},
            "annotations": [answer({"start": 1.0, "end": 2.5, "labels": ["groom"]})],
        },
    ]
    found = read_segments(write(json.dumps(tasks), "export.json"), 30)
    assert found == {"a.mp4": [GROOM, BITE], "b c.mp4": [], "e.mp4": [GROOM]}


def test_label_studios_short_export_keeps_files_of_one_name_apart(write):
    tasks = [
        {"video": f"s3://films/{day}/a.mp4", "videoLabels": [region("groom", 31, 75)]}
        for day in ("mon", "tue")
    ]
    found = read_segments(write(json.dumps(tasks), "export.json"))
    assert found == {"/mon/a.mp4": [GROOM], "/tue/a.mp4": [GROOM]}


@pytest.mark.parametrize("text", ["[1, 2]", '{"people": []}', '[{"data": {"video"', "null"])
def test_other_json_is_refused(write, text):
    with pytest.raises(ValueError, match=r"other\.json cannot be read as segments"):
        read_segments(write(text, "other.json"))


AWKWARD = [
    "plié", "sit, then stand", '<b>"up" & down</b>', "=SUM(A1:A9)", "+1", "-x", "@home", "'tis",
    "007", "1/2", "Mar-1", "TRUE", "null", "a;b|c\td", "two\nlines", "Walk", "walk", "歩く", "#1",
]  # fmt: skip
SPANS = st.lists(
    st.tuples(st.sampled_from(AWKWARD), st.integers(0, 10**6), st.integers(1, 10**6)).map(
        lambda drawn: (drawn[0], drawn[1], drawn[1] + drawn[2])
    ),
    max_size=12,
)


@pytest.mark.parametrize("suffix", [".csv", ".eaf", ".json"])
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    spans=SPANS,
    file=st.sampled_from(["a.mp4", "été, 1 & 2.mov", "=a.csv", "007", "50% #1?.mp4"]),
    fps=st.sampled_from([0.5, 25, 29.97, 240, 1000]),
)
def test_each_format_reads_back_equal(tmp_path, suffix, spans, file, fps):
    segments = {file: [*spans, ("last", 0, 1)]}
    segments |= {} if suffix == ".eaf" else {"idle/a.mp4": []}
    write_segments(segments, path := tmp_path / f"out{suffix}", fps)
    assert read_segments(path, fps) == segments


@pytest.mark.parametrize("suffix", [".csv", ".eaf", ".json"])
@pytest.mark.parametrize("spans", [[], [(-1, 0, 5), (np.int64(3), 5, 9)]])
def test_integer_labels_and_empty_recordings_read_back(tmp_path, suffix, spans):
    write_segments({"a.mp4": spans}, path := tmp_path / f"out{suffix}", 30)
    assert read_segments(path, 30) == {"a.mp4": spans}


def test_a_table_holds_seconds_and_no_cell_that_a_spreadsheet_would_change(tmp_path):
    found = [Segment(label, 45, 120, confidence=0.87654) for label in AWKWARD[:12]]
    write_segments({tmp_path / "a.mp4": found}, path := tmp_path / "found.csv", fps=30)
    with path.open(encoding="utf-8-sig", newline="") as file:
        header, *body = csv.reader(file)
    assert header == ["file", "label", "start", "end", "confidence"]
    assert body[0] == [str(tmp_path / "a.mp4"), "plié", "1.5", "4.0", "0.877"]
    assert [row[1] for row in body] == AWKWARD[:3] + [f"'{label}" for label in AWKWARD[3:12]]
    write_segments({"a": [("007", 45, 120)]}, path)
    assert read_segments(path) == {"a": [("007", 45, 120)]}


def test_eaf_opens_in_pympi_with_no_overlap_on_a_tier(tmp_path):
    spans = [("<é>", 30, 75), ("b", 60, 90), ("c", 75, 90)]
    write_segments({"a.mp4": spans}, tmp_path / "a.eaf", fps=30)
    document = pympi.Eaf(tmp_path / "a.eaf")
    assert [document.get_annotation_data_for_tier(tier) for tier in document.get_tier_names()] == [
        [(1000, 2500, "<é>"), (2500, 3000, "c")],
        [(2000, 3000, "b")],
    ]
    assert document.media_descriptors[0]["MEDIA_URL"] == (tmp_path / "a.mp4").as_uri()


def test_label_studio_is_given_predictions_whose_frames_count_from_one(tmp_path):
    write_segments({"films/a.mp4": [GROOM]}, tmp_path / "tasks.json")
    (task,) = json.loads((tmp_path / "tasks.json").read_text())
    assert task["data"]["video"] == "/data/local-files/?d=films/a.mp4"
    assert task["predictions"][0]["result"][0]["value"] == region("groom", 31, 75)


@pytest.mark.parametrize(
    ("segments", "name", "fps", "message"),
    [
        ({"a": [], "b": []}, "a.eaf", 30, "one recording"),
        ({"a": []}, "a.eaf", None, "fps="),
        ({"a": [("\0", 0, 1)]}, "a.eaf", 30, "cannot hold"),
        ({"a": [("x", 0.5, 1.5)]}, "a.csv", 30, "whole numbers"),
        ({"a": [("", 0, 1)]}, "a.csv", 30, "no label"),
        ([GROOM], "a.csv", 30, "must be a dict"),
        ({"a": []}, "a.xlsx", 30, "must end in"),
    ],
)
def test_what_cannot_be_written_leaves_the_old_file(write, segments, name, fps, message):
    with pytest.raises(ValueError, match=message):
        write_segments(segments, path := write("old", name), fps)
    assert path.read_text() == "old"
