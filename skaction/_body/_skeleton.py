"""Layouts of joints."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

import numpy as np

from skaction._body._names import find_twins
from skaction._core import Array, Saved, check_choice, public

_PEOPLE = ("a_", "b_")


@public("skaction.preprocessing")
class Skeleton(Saved):
    """A layout of joints: their order in a frame, and the tree of bones between them.

    Parameters
    ----------
    joints : sequence of str
        Names, in the order of a frame's joints.
    bones : sequence of (str, str)
        ``(parent, child)`` pairs that form one tree over all joints, virtual ones included.
    root : str
        The joint at the top of the tree, usually the pelvis.
    virtual : mapping of str to sequence of str, optional
        Joints that a frame does not hold, each the midpoint of the joints that it names.
    dims : sequence of int, default=(2, 3)
        The numbers of coordinates that a joint can have.

    See Also
    --------
    PoseFeatures : Describe poses with the help of a layout.
    skaction.io.read_recording : Find a file's layout from the names of its joints.

    Examples
    --------
    >>> from skaction.preprocessing import Skeleton
    >>> hips = Skeleton(
    ...     joints=["left", "right"],
    ...     bones=[("pelvis", "left"), ("pelvis", "right")],
    ...     root="pelvis",
    ...     virtual={"pelvis": ("left", "right")},
    ... )
    >>> hips.nodes
    ('left', 'right', 'pelvis')
    >>> len(Skeleton.named("kinect_v1").joints)
    20
    """

    _saved = ("joints", "bones", "root", "virtual", "dims")

    def __init__(
        self,
        joints: Sequence[str],
        bones: Iterable[Sequence[str]],
        root: str,
        *,
        virtual: Mapping[str, Sequence[str]] | None = None,
        dims: Sequence[int] = (2, 3),
    ) -> None:
        self.joints = tuple(joints)
        self.bones = tuple((parent, child) for parent, child in bones)
        self.root = root
        self.virtual = {name: tuple(ends) for name, ends in (virtual or {}).items()}
        self.dims = tuple(dims)
        self._check_names()
        self.tree()

    @classmethod
    def named(cls, layout: "str | Skeleton") -> "Skeleton":
        """Return a built-in layout.

        Parameters
        ----------
        layout : str or Skeleton
            ``"kinect_v1"``, ``"kinect_v2"``, ``"utd_mhad"``, ``"coco"``, ``"openpose_18"``,
            ``"openpose_25"``, ``"mediapipe"``, ``"mediapipe_hand"``, ``"mediapipe_hands"`` (the
            left hand's 21 joints, then the right's) or ``"mediapipe_holistic"`` (the body's 33
            joints, then those of both hands).

        Returns
        -------
        Skeleton
            The one of that name, or ``layout`` itself if it is one.
        """
        if isinstance(layout, Skeleton):
            return layout
        return LAYOUTS[check_choice(layout, "skeleton", LAYOUTS)]

    @property
    def nodes(self) -> tuple[str, ...]:
        """The joints, followed by the virtual joints."""
        return (*self.joints, *self.virtual)

    def pair(self) -> "Skeleton":
        """Return the layout of two such bodies in one frame.

        Returns
        -------
        Skeleton
            The first's joints, prefixed ``a_``, then the second's, prefixed ``b_``. Its root is the
            virtual joint ``"center"``, midway between their roots.

        Examples
        --------
        >>> from skaction.preprocessing import Skeleton
        >>> Skeleton.named("coco").pair().joints[16:18]
        ('a_right_ankle', 'b_nose')
        """

        def both(names: Sequence[str]) -> list[str]:
            return [person + name for person in _PEOPLE for name in names]

        bones = [(person + a, person + b) for person in _PEOPLE for a, b in self.bones]
        virtual = {
            person + name: [person + end for end in ends]
            for person in _PEOPLE
            for name, ends in self.virtual.items()
        }
        return Skeleton(
            both(self.joints),
            [("center", root) for root in both([self.root])] + bones,
            "center",
            virtual=virtual | {"center": both(self.virtual.get(self.root, [self.root]))},
            dims=self.dims,
        )

    def subset(self, joints: Sequence[str]) -> "Skeleton":
        """Return the layout of some of these joints.

        Parameters
        ----------
        joints : sequence of str
            The names to keep, in the order of a frame's joints.

        Returns
        -------
        Skeleton
            Each joint hangs from the nearest kept joint above it. A joint that is left out
            between a left and a right one, such as the pelvis, becomes their midpoint.
            Where only a left and a right part remain, their root is the virtual joint ``"center"``.

        Examples
        --------
        >>> from skaction.preprocessing import Skeleton
        >>> Skeleton.named("coco").subset(["left_shoulder", "left_wrist"]).bones
        (('left_shoulder', 'left_wrist'),)
        """
        if not len(joints) or set(joints) - set(self.joints):
            raise ValueError(f"{list(joints)} must be some of the joints {self.joints}.")
        virtual, nodes = {}, self.nodes
        for node in (node for node in nodes if node not in joints):
            below = [child for parent, child in self.bones if parent == node and child in joints]
            twins, lefts = find_twins(below)
            ends = [below[index] for left in lefts[:1] for index in (left, twins[left])]
            if (ends := list(self.virtual.get(node, ends))) and set(ends) <= set(joints):
                virtual[node] = tuple(ends)
        kept = {*joints, *virtual}
        tops, bones = [self.root] if self.root in kept else [], []
        kept_above: dict[str, str | None] = {self.root: None}
        for parent, child in ((nodes[one], nodes[other]) for one, other in self.tree()):
            above = kept_above[child] = parent if parent in kept else kept_above[parent]
            if child in kept and above is None:
                tops.append(child)
            elif child in kept and above is not None:
                bones.append((above, child))
        twins = find_twins(tops)[0]
        if middle := [top for index, top in enumerate(tops) if twins[index] == index]:
            root = middle[0]
        else:
            root, virtual["center"] = "center", (tops[0], tops[twins[0]])
        bones = [(root, top) for top in tops if top != root] + bones
        return Skeleton(joints, bones, root, virtual=virtual, dims=self.dims)

    def tree(self) -> Array:
        """List the bones from the root out.

        Returns
        -------
        ndarray of shape (n_bones, 2)
            Indices of parent and child into ``nodes``.
        """
        index = {name: position for position, name in enumerate(self.nodes)}
        neighbours: dict[str, list[str]] = {name: [] for name in index}
        for one, other in self.bones:
            neighbours[one].append(other)
            neighbours[other].append(one)
        reached, tree = [self.root], []
        for parent in reached:
            for child in neighbours[parent]:
                if child not in reached:
                    reached.append(child)
                    tree.append((index[parent], index[child]))
        if loose := [name for name in index if name not in reached]:
            raise ValueError(f"No bones join {loose} to the root {self.root!r}. Add them.")
        if len(tree) < len(self.bones):
            raise ValueError("The bones form a loop, but a skeleton is a tree. Leave one out.")
        return np.array(tree, dtype=np.intp).reshape(-1, 2)

    def count_dims(self, frames: Array, name: str = "X[0]") -> int:
        """Count the coordinates per joint, and refuse frames that cannot have this layout.

        Parameters
        ----------
        frames : ndarray of shape (n_frames, n_features) or (n_frames, n_joints, n_dims)
            One recording.
        name : str, default="X[0]"
            What an error calls it.

        Returns
        -------
        int
            One of ``dims``.
        """
        n_dims, spare = divmod(frames[0].size, len(self.joints))
        shaped_otherwise = frames.ndim == 3 and frames.shape[1] != len(self.joints)
        if spare or shaped_otherwise or n_dims not in self.dims:
            raise ValueError(
                f"{name} has frames of shape {frames.shape[1:]}, but the skeleton has "
                f"{len(self.joints)} joints of {' or '.join(map(str, self.dims))} coordinates. "
                "Check the layout; from_keypoints splits off a confidence column."
            )
        return n_dims

    def check_recordings(self, recordings: Sequence[Array]) -> int:
        """Refuse training recordings that cannot have this layout, or that hold only NaN.

        Parameters
        ----------
        recordings : sequence of ndarray
            Checked recordings.

        Returns
        -------
        int
            The coordinates per joint.
        """
        n_dims = [self.count_dims(frames, f"X[{index}]") for index, frames in enumerate(recordings)]
        if len(self.nodes) < 2:
            raise ValueError("The skeleton has no bones. Use skeleton=None for a single point.")
        if all(np.isnan(frames).all() for frames in recordings):
            raise ValueError("X holds only NaN. At least one joint must be seen in training.")
        return n_dims[0]

    def positions(self, frames: Array) -> Array:
        """Locate all ``nodes``, the virtual ones included.

        Parameters
        ----------
        frames : ndarray of shape (n_frames, n_features) or (n_frames, n_joints, n_dims)
            One recording.

        Returns
        -------
        ndarray of shape (n_frames, n_nodes, n_dims)
            The joints, followed by the virtual joints.
        """
        joints = frames.reshape(len(frames), len(self.joints), -1)
        if not self.virtual:
            return joints
        midpoints = [
            joints[:, [self.joints.index(end) for end in ends]].mean(axis=1, keepdims=True)
            for ends in self.virtual.values()
        ]
        return np.concatenate([joints, *midpoints], axis=1)

    def _check_names(self) -> None:
        nodes = self.nodes
        if repeated := sorted({name for name in nodes if nodes.count(name) > 1}):
            raise ValueError(f"The joint names {repeated} are used twice. Give each its own name.")
        used = {self.root, *(name for bone in self.bones for name in bone)}
        ends = {end for pair in self.virtual.values() for end in pair}
        if unknown := (used - set(nodes)) | (ends - set(self.joints)):
            raise ValueError(f"{sorted(unknown, key=str)} are not among the joints {self.joints}.")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Skeleton) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.joints, self.bones))

    def __repr__(self) -> str:
        for name, layout in LAYOUTS.items():
            if layout == self:
                return f"Skeleton.named({name!r})"
            if len(self.joints) == 2 * len(layout.joints) and layout.pair() == self:
                return f"Skeleton.named({name!r}).pair()"
        return f"Skeleton({len(self.joints)} joints, root={self.root!r})"


def make_layout(
    joints: str,
    chains: Iterable[str],
    root: str,
    *,
    virtual: Mapping[str, Sequence[str]] | None = None,
    dims: Sequence[int] = (2, 3),
) -> Skeleton:
    """Build a layout from chains of joints, where ``*`` stands for each side in turn."""
    names = [name for joint in joints.split() for name in _each_side(joint)]
    sides = zip(*(_each_side(chain) for chain in chains))
    bones = [bone for side in sides for chain in side for bone in pairwise(chain.split())]
    joints_once, bones_once = list(dict.fromkeys(names)), dict.fromkeys(bones)
    return Skeleton(joints_once, bones_once, root, virtual=virtual, dims=dims)


def _each_side(text: str) -> tuple[str, str]:
    return text.replace("*", "left_"), text.replace("*", "right_")


def _side(side: str, parts: str) -> str:
    return " ".join(f"{side}_{part}" for part in parts.split())


_KINECT_LIMBS = " ".join(
    _side(side, limb)
    for limb in ("shoulder elbow wrist hand", "hip knee ankle foot")
    for side in ("left", "right")
)
_KINECT_CHAINS = (
    "hip_center spine shoulder_center head",
    "shoulder_center *shoulder *elbow *wrist *hand",
    "hip_center *hip *knee *ankle *foot",
)
_BODY = ("pelvis neck nose", "neck *shoulder *elbow *wrist", "pelvis *hip *knee *ankle")
_MIDPOINTS = {"pelvis": ("left_hip", "right_hip"), "neck": ("left_shoulder", "right_shoulder")}
_OPENPOSE_ARMS = f"{_side('right', 'shoulder elbow wrist')} {_side('left', 'shoulder elbow wrist')}"
_OPENPOSE_LEGS_AND_FACE = (
    f"{_side('right', 'hip knee ankle')} {_side('left', 'hip knee ankle')} "
    "right_eye left_eye right_ear left_ear"
)
_FINGERS = ["thumb_cmc thumb_mcp thumb_ip thumb_tip"] + [
    _side(finger, "mcp pip dip tip")
    for finger in ("index_finger", "middle_finger", "ring_finger", "pinky")
]
_HAND = " ".join(["wrist", *_FINGERS])
_HANDS = f"{_side('left_hand', _HAND)} {_side('right_hand', _HAND)}"
_HANDS_CHAINS = [f"*hand_wrist {_side('*hand', finger)}" for finger in _FINGERS]
_MEDIAPIPE = (
    f"nose {_side('left', 'eye_inner eye eye_outer')} {_side('right', 'eye_inner eye eye_outer')} "
    "*ear mouth_left mouth_right *shoulder *elbow *wrist *pinky *index *thumb *hip *knee *ankle "
    "*heel *foot_index"
)
_MEDIAPIPE_CHAINS = (
    *_BODY, "nose *eye_inner *eye *eye_outer *ear", "nose mouth_left", "nose mouth_right",
    "*wrist *pinky", "*wrist *index", "*wrist *thumb", "*ankle *heel *foot_index",
)  # fmt: skip

LAYOUTS = {
    "kinect_v1": make_layout(
        f"hip_center spine shoulder_center head {_KINECT_LIMBS}", _KINECT_CHAINS, "hip_center"
    ),
    "kinect_v2": make_layout(
        f"spine_base spine_mid neck head {_KINECT_LIMBS} spine_shoulder "
        "left_hand_tip left_thumb right_hand_tip right_thumb",
        (
            "spine_base spine_mid spine_shoulder neck head",
            "spine_shoulder *shoulder *elbow *wrist *hand *hand_tip",
            "*wrist *thumb",
            "spine_base *hip *knee *ankle *foot",
        ),
        "spine_base",
    ),
    "utd_mhad": make_layout(
        f"head shoulder_center spine hip_center {_KINECT_LIMBS}", _KINECT_CHAINS, "hip_center"
    ),
    "coco": make_layout(
        "nose *eye *ear *shoulder *elbow *wrist *hip *knee *ankle",
        (*_BODY, "nose *eye *ear"),
        "pelvis",
        virtual=_MIDPOINTS,
        dims=(2,),
    ),
    "openpose_18": make_layout(
        f"nose neck {_OPENPOSE_ARMS} {_OPENPOSE_LEGS_AND_FACE}",
        (*_BODY, "nose *eye *ear"),
        "pelvis",
        virtual={"pelvis": _MIDPOINTS["pelvis"]},
        dims=(2,),
    ),
    "openpose_25": make_layout(
        f"nose neck {_OPENPOSE_ARMS} pelvis {_OPENPOSE_LEGS_AND_FACE} "
        f"{_side('left', 'big_toe small_toe heel')} {_side('right', 'big_toe small_toe heel')}",
        (*_BODY, "nose *eye *ear", "*ankle *big_toe *small_toe", "*ankle *heel"),
        "pelvis",
        dims=(2,),
    ),
    "mediapipe": make_layout(_MEDIAPIPE, _MEDIAPIPE_CHAINS, "pelvis", virtual=_MIDPOINTS),
    "mediapipe_hand": make_layout(_HAND, [f"wrist {finger}" for finger in _FINGERS], "wrist"),
    "mediapipe_hands": make_layout(
        _HANDS,
        ("center *hand_wrist", *_HANDS_CHAINS),
        "center",
        virtual={"center": ("left_hand_wrist", "right_hand_wrist")},
    ),
    "mediapipe_holistic": make_layout(
        f"{_MEDIAPIPE} {_HANDS}",
        (*_MEDIAPIPE_CHAINS, "*wrist *hand_wrist", *_HANDS_CHAINS),
        "pelvis",
        virtual=_MIDPOINTS,
    ),
}
