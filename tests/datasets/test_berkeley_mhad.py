import pytest
from numpy.testing import assert_allclose

from skaction.datasets import load_berkeley_mhad

CLIP = """HIERARCHY
ROOT Hips
{
  OFFSET 0 0 0
  CHANNELS 6 Xposition Yposition Zposition Zrotation Yrotation Xrotation
  JOINT spine
  {
    OFFSET 0 10 0
    CHANNELS 3 Zrotation Yrotation Xrotation
  }
}
MOTION
Frames: 49
Frame Time: 0.002083
""" + "".join(f"{frame} 90 0 0 0 0 0 0 0\n" for frame in range(49))


def test_clips_are_labelled_and_brought_to_thirty_fps(tmp_path):
    (tmp_path / "SkeletalData").mkdir()
    for name in ("skl_s12_a01_r01.bvh", "SKL_S01_A11_R05.BVH"):
        (tmp_path / "SkeletalData" / name).write_text(CLIP)
    mhad = load_berkeley_mhad(tmp_path)
    assert mhad.target_names[mhad.target].tolist() == ["stand up", "jump in place"]
    assert (mhad.groups.tolist(), mhad.fps, mhad.skeleton.root) == ([1, 12], 30, "Hips")
    assert_allclose(mhad.data[0][:, 1], [[x, 100, 0] for x in (0, 16, 32, 48)])
    assert len(load_berkeley_mhad(tmp_path, fps=480).data[0]) == 49


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("skl_s01_a02_r01.bvh", CLIP[:-99], "cut short"),
        ("skl_s01_a02_r01.bvh", CLIP.replace("spine", "neck"), "other joints"),
        ("skl_s01_a12_r01.bvh", CLIP, "action 12"),
    ],
    ids=["truncated", "joints", "action"],
)
def test_faulty_clip_is_named(tmp_path, name, text, message):
    (tmp_path / "skl_s01_a01_r01.bvh").write_text(CLIP)
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        load_berkeley_mhad(tmp_path)
