"""From a sensor's own axes to north, east and up."""

from scipy.spatial.transform import Rotation

from cgrdqn.model.arrays import Floats
from cgrdqn.protocol.uploads import Pose


def to_north_east_up(pose: Pose) -> Floats:
    """Return the (3, 3) matrix from forward, left and up (the axes of KITTI and ROS) to north, east, up."""
    angles = [pose.yaw_deg, pose.pitch_deg, pose.roll_deg]
    to_north_east_down = Rotation.from_euler("ZYX", angles, degrees=True).as_matrix()
    matrix: Floats = to_north_east_down * [1, -1, -1] * [[1], [1], [-1]]
    return matrix
