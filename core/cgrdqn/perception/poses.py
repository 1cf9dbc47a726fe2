"""From a sensor's own axes to north, east and up."""

from scipy.spatial.transform import Rotation

from cgrdqn.model.arrays import Floats
from cgrdqn.protocol.uploads import Pose


def to_north_east_up(pose: Pose) -> Floats:
    """(3, 3): takes a vector of forward, left and up, as KITTI and ROS have it, to north, east and up."""
    angles = [pose.yaw_deg, pose.pitch_deg, pose.roll_deg]
    to_north_east_down = Rotation.from_euler("ZYX", angles, degrees=True).as_matrix()
    matrix: Floats = to_north_east_down * [1, -1, -1] * [[1], [1], [-1]]
    return matrix
