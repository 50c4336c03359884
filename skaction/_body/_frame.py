"""A body's frame: which way is up, which way it faces, and what its mirror image is."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from skaction._body._anatomy import swap_sides
from skaction._body._names import find_partners
from skaction._body._skeleton import Skeleton
from skaction._core import Array, bare, part
from skaction._learn import quantiles


@part("BodyFrame")
@dataclass(frozen=True, eq=False)
class BodyFrame:
    """How bodies lie among the axes of the data."""

    #: The axes along the usual body, and across it.
    up: int
    side: int
    #: Each node's twin on the other side, or itself.
    twins: Array
    #: Each node's weight in the line from left to right, or from one person of a pair to the
    #: other. All are 0 for a body without sides.
    across: Array

    @classmethod
    def learn(cls, skeleton: Skeleton, nodes: Array) -> Self:
        """Find the axes from (n_frames, n_nodes, n_dims) positions, which may hold NaN."""
        about_root = nodes - nodes[:, [skeleton.nodes.index(skeleton.root)]]
        pose = quantiles(about_root.reshape(len(nodes), -1), 0.5).reshape(nodes.shape[1:])
        partners, own = find_partners(skeleton.nodes), np.arange(len(pose))
        twins, lefts = swap_sides(skeleton)
        if (firsts := partners > own).any():
            return cls.of_pose(pose, pose[firsts], twins, (partners < own) - 1.0 * firsts)
        across = np.isin(own, twins[lefts]) - 1.0 * np.isin(own, lefts)
        return cls.of_pose(pose, pose + pose[twins], twins, across)

    @classmethod
    def of_pose(cls, pose: Array, midline: Array, twins: Array, across: Array) -> Self:
        """Take as up the axis along which ``midline`` is longest. Without sides, that is y."""
        if not across.any() or pose.shape[1] < 2:
            return cls(1, 0, twins, 0 * across)
        up, widths = int(np.ptp(midline, axis=0).argmax()), np.abs(across @ pose)
        widths[up] = -1
        return cls(up, int(widths.argmax()), twins, across)

    @property
    def front(self) -> int:
        """The third axis of 3-D data."""
        return 3 - self.up - self.side

    @property
    def has_sides(self) -> bool:
        """Whether the body can be mirrored and turned."""
        return bool(self.across.any())

    def mirror(self, joints: Array) -> Array:
        """Return the mirror image of frames of joints or of nodes."""
        mirrored = joints[:, self.twins[: joints.shape[1]]]
        mirrored[..., self.side] *= -1
        return mirrored

    def face_forward(self, nodes: Array) -> None:
        """Turn contiguous 3-D frames in place about the vertical, so that each faces the front."""
        self.turn(nodes.reshape(len(nodes), -1), nodes.shape[1], self.across @ nodes)

    def turn(self, rows: Array, n_vectors: int, lines: Array) -> None:
        """Turn each row's first 3-D vectors in place, as would bring its line onto ``side``."""
        _turn(rows, n_vectors, lines, self.side, self.front)


@bare
def _turn(rows: Array, n_vectors: int, lines: Array, side: int, front: int) -> None:
    for t in range(len(rows)):
        width = math.hypot(lines[t, side], lines[t, front])
        if width > 0:
            cos, sin = lines[t, side] / width, lines[t, front] / width
            for j in range(n_vectors):
                along, ahead = rows[t, 3 * j + side], rows[t, 3 * j + front]
                rows[t, 3 * j + side] = cos * along + sin * ahead
                rows[t, 3 * j + front] = cos * ahead - sin * along
