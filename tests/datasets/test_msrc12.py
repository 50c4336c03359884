import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skaction import Segment
from skaction.datasets import load_msrc12


def write(folder, name, values, spans=None):
    """Write a file whose frames hold one value each; 0 is a lost frame."""
    (folder / "data").mkdir(exist_ok=True)
    rows = [
        f"{1000 * (row + 1)}" + f" {value} {2 * value} {3 * value} {int(value != 0)}" * 20
        for row, value in enumerate(values)
    ]
    (folder / "data" / f"{name}.csv").write_bytes("\r\n".join(rows).encode())
    if spans is not None:
        (folder / f"{name.upper()}.SEP").write_text("".join(f" {a}\t {b}\n" for a, b in spans))


def test_spans_count_from_the_first_tracked_row_and_lost_frames_are_left_out(tmp_path):
    write(tmp_path, "P1_1_3A_p07", [0, 0, 1, 2, 3, 0, 5, 6, 7], [(1, 2), (3, 6), (4, 4)])
    write(tmp_path, "P1_1_12A_p19", [0, 0, 0])
    gestures = load_msrc12(tmp_path)
    assert [clip[:, 0, 0].tolist() for clip in gestures.data] == [[1, 2], [3, 5, 6]]
    assert_array_equal(gestures.data[0][0], [[1, 2, 3]] * 20)
    assert gestures.target_names[gestures.target].tolist() == ["push right"] * 2
    assert gestures.groups.tolist() == [7, 7]
    assert "streams" not in gestures


def test_untrimmed_streams_come_with_their_segments_and_action_points(tmp_path):
    write(tmp_path, "P1_1_2_p01", [0, 1, 2, 0, 4, 5], [(4, 5), (1, 2)])
    write(tmp_path, "P2_1_1_p02", [1, 2], [(1, 2)])
    (tmp_path / "p1_1_2_p01.tagstream").write_text(f"XQPCTick;Tag\n{5000 * 49.875:.0f};G2 Duck\n")
    gestures = load_msrc12(tmp_path, untrimmed=True)
    assert gestures.streams[0][:, 0, 0].tolist() == [1, 2, 4, 5]
    assert gestures.stream_segments == [[Segment(1, 0, 2), Segment(1, 2, 4)], [Segment(0, 0, 2)]]
    assert gestures.stream_groups.tolist() == [1, 2]
    assert gestures.stream_action_points[0].tolist() == [2]
    assert gestures.stream_action_points[1] is None


def test_a_file_without_its_segmentation_is_named(tmp_path):
    write(tmp_path, "P1_1_1_p01", [1, 2], [(1, 2)])
    write(tmp_path, "P1_1_2_p01", [1, 2])
    with pytest.raises(FileNotFoundError, match=r"P1_1_2_p01\.sep"):
        load_msrc12(tmp_path)


@pytest.mark.parametrize("span", [(0, 1), (2, 3), (2, 1)])
def test_a_span_outside_its_file_is_named(tmp_path, span):
    write(tmp_path, "P1_1_1_p01", [0, 1, 2], [span])
    with pytest.raises(ValueError, match=r"P01\.SEP.*not within 1 to 2"):
        load_msrc12(tmp_path)


def test_the_real_set_has_its_clips_and_action_points_inside_them(data_folder):
    gestures = load_msrc12(data_folder, untrimmed=True)
    assert len(gestures.data) in (6229, 6243)  # some copies lack one file
    assert (len(set(gestures.groups)), len(set(gestures.target))) == (30, 12)
    assert all(clip.any(axis=(1, 2)).all() for clip in gestures.data)
    inside = [
        any(segment.start <= point < segment.end for segment in segments)
        for points, segments in zip(gestures.stream_action_points, gestures.stream_segments)
        for point in points
    ]
    assert np.mean(inside) > 0.95
