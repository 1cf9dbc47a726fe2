import numpy as np
import pytest

from cgrdqn.video.frames import Frame
from cgrdqn.video.homography import mapped
from cgrdqn.video.stabiliser import Stabiliser
from support.videos import SIZE, camera, picture

SPOTS = np.array([[60.0, 40], [260, 200], [160, 120]])


def placed(pictures):
    stabiliser = Stabiliser()
    return [stabiliser.place(Frame(n / 5, each, SIZE), np.zeros((0, 4))) for n, each in enumerate(pictures)]


def error_px(placement, view):
    return np.abs(mapped(placement.to_first, SPOTS) - mapped(np.linalg.inv(view), SPOTS)).max()


def test_a_whole_turn_in_changing_light_leaves_no_drift():
    views = [camera(9 * n, (10 * np.sin(n / 3), 0), 1 + 0.1 * np.sin(n / 5)) for n in range(41)]
    found = placed(picture(view=view) + np.uint8(2 * n) for n, view in enumerate(views))
    assert max(map(error_px, found, views)) < 1


def test_a_camera_that_leaves_the_first_frame_and_comes_back_finds_it_again():
    views = [camera(shift_px=(shift, shift)) for shift in (*range(0, 240, 20), *range(240, -1, -20))]
    errors_px = list(map(error_px, placed(picture(view=view) for view in views), views))
    assert max(errors_px) < 3
    assert errors_px[-1] < 0.2


def test_a_cut_starts_another_scene_and_a_cut_back_finds_the_first():
    back = camera(70, (15, 5))
    found = placed([picture(), picture(seed=1), picture(seed=1), picture(seed=None), picture(view=back)])
    assert [each and each.scene for each in found] == [0, 1, 1, None, 0]
    assert error_px(found[-1], back) < 1


@pytest.mark.parametrize("noise", [1, 30])
def test_ground_without_features_is_taken_to_be_still(noise):
    rng = np.random.default_rng(0)
    pictures = [
        picture([(20 * n, 99)], seed=None) + rng.integers(0, noise, (240, 320, 1), np.uint8) for n in range(8)
    ]
    assert all(each.scene == 0 and error_px(each, np.eye(3)) < 1 for each in placed(pictures))


def test_a_fade_in_belongs_to_the_first_scene():
    found = placed([picture(seed=None), picture(), picture(view=camera(5))])
    assert [each.scene for each in found] == [0, 0, 0]
    assert error_px(found[-1], camera(5)) < 1
