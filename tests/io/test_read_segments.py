import pytest

from skaction.io import read_segments

CLEAN = "file,label,start,end\na.mp4,squat,30,60\n007,null,0,15\na.mp4,sit down,1830,1845\n"
EXPECTED = {"a.mp4": [("squat", 30, 60), ("sit down", 1830, 1845)], "007": [("null", 0, 15)]}
ROWS = [("a.mp4", "squat"), ("007", "null"), ("a.mp4", "sit down")]


def table(header, spans, separator=","):
    rows = [
        header.split(","),
        *([*row, *span.split()] for row, span in zip(ROWS, spans.split("/"))),
    ]
    return "".join(separator.join(row) + "\n" for row in rows)


SAVED_AS = {
    "clean": (CLEAN, None),
    "spreadsheet": ("\ufeffCuts;;;\r\n;;;\r\n" + CLEAN.replace(",", " ; ") + ";;;\r\n", None),
    "no header": (CLEAN.partition("\n")[2], None),
    "whole decimals": (CLEAN.replace("0\n", "0.0\n"), None),
    "seconds": (table("file,label,start,end", "1 2/0 0.5/61 61.5"), 30),
    "commas": (table("Video,Action,Start (s),End (s)", "1 2,0/0 0,500/61 61,5", ";"), 30),
    "ms": (table("file_name,class,onset_ms,offset_ms", "1000 2000/0 500/61000 61500"), 30),
    "clock": (table("clip,label,from,to", "0:01 0:02/0:00 0:00.5/00:01:01 1:01.5"), 30),
    "frames by name": (table("file,label,start_frame,end_frame", "30 60/0 15/1830 1845"), 30),
    "both": (
        table(
            "video_id,activity,start_time,end_time,start_frame,end_frame",
            "9 9.5 30 60/9 9.5 0 15/9 9.5 1830 1845",
        ),
        None,
    ),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_table_reads_as_the_clean_one(write, form):
    text, fps = SAVED_AS[form]
    assert read_segments(write(text), fps) == EXPECTED


def test_file_alone_holds_no_action_and_digits_are_integer_labels(write):
    found = read_segments(write("file,label,start,end\nidle,,,\na,3,0,5\nrest,,,\n"))
    assert found == {"idle": [], "a": [(3, 0, 5)], "rest": []}
    assert [type(value) for value in found["a"][0]] == [int] * 3


def test_one_label_may_be_typed_in_several_ways(write):
    found = read_segments(write("file,label,start,end\na,Plié,0,5\na,plie\u0301 ,5,9\n"))
    assert found == {"a": [("Plié", 0, 5), ("Plié", 5, 9)]}


def test_columns_are_renamed_and_a_brief_action_keeps_a_frame(write):
    path = write("Ende;Anfang;Datei;Was\n1,01;1;a;hop\n")
    names = {"Ende": "end", "Anfang": "start", "Datei": "file", "Was": "label"}
    assert read_segments(path, fps=10, columns=names) == {"a": [("hop", 10, 11)]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("60", "60.5"), "line 2, column 'end'.*pass fps="),
        (CLEAN.replace("start", "start_s"), "line 2, column 'start_s'.*pass fps="),
        (SAVED_AS["clock"][0], "line 2, column 'from'.*pass fps="),
        (CLEAN.replace("60", "30"), "line 2.*not after the start"),
        (CLEAN.replace("30,", "-30,", 1), "line 2, column 'start'"),
        (CLEAN.replace(",15", ","), "line 3, column 'end'"),
        (CLEAN.replace("1845", "end"), "line 4, column 'end'"),
        (CLEAN.replace("007", ""), "line 3.*no file"),
        (CLEAN.replace("null", ""), "line 3.*no label"),
        (CLEAN.replace("1830,1845", '"1,830","1,845"'), "decimals or thousands"),
        (CLEAN.replace("end", "length"), "is its end"),
    ],
)
def test_fault_is_named_with_its_line(write, text, message):
    with pytest.raises(ValueError, match=f"clip.csv.*{message}"):
        read_segments(write(text))


@pytest.mark.parametrize(
    ("text", "fps", "span"),
    [
        ("file,label,start (min),end (min)\na,x,1.5,4\n", 30, (2700, 7200)),
        ("file,label,offset,start,end\na,x,900,100,250\n", None, (100, 250)),
        ("file,label,from,onset,start,to,stop\na,x,1,2,100,900,250\n", None, (100, 250)),
        ("file,label,start (mm:ss),end (mm:ss)\na,x,0:01,0:02\n", 30, (30, 60)),
    ],
)
def test_the_best_columns_are_read_in_their_unit(write, text, fps, span):
    assert read_segments(write(text), fps) == {"a": [("x", *span)]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("label,start,end\nhop,0,5\nsit,5,9\n", {"clip": [("hop", 0, 5), ("sit", 5, 9)]}),
        ("file,start,end\na,0,5\nb,,\n", {"a": [("action", 0, 5)], "b": []}),
        (
            "rep,start,end,notes\n1,0,5,good\n2,5,9,\n",
            {"clip": [("action", 0, 5), ("action", 5, 9)]},
        ),
        ("0\t5\n", {"clip": [("action", 0, 5)]}),
        ("file,label,start,end\n", {}),
        ("a.mp4\t3\t0\t5\n", {"a.mp4": [(3, 0, 5)]}),
        ("file,label,start,end\na,'tis,0,5\n", {"a": [("'tis", 0, 5)]}),
    ],
)
def test_file_and_label_may_be_absent(write, text, expected):
    assert read_segments(write(text)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,Was,start,end\na,hop,0,5\n", "no label column, unless that is 'Was'"),
        ("patient,label,start,end\n1,hop,0,5\n1,hop,5,9\n", "no file column.*'patient'"),
        ("name,start,end\nhop,0,5\n", "no label column.*'name'"),
        ("file,label,start (beats),end (beats)\na,x,1,2\n", "unit of its column"),
        ("a.mp4,hop,1.0,2.0,good\n", "Name one with columns="),
    ],
)
def test_a_column_that_may_mean_something_else_is_named(write, text, message):
    with pytest.raises(ValueError, match=message):
        read_segments(write(text), fps=30)
