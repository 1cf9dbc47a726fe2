import zlib

import pytest

from cgrdqn.errors import ConflictError
from cgrdqn.world.episode import Episode
from cgrdqn.world.scenario import load_scenario
from cgrdqn_service.store.inputs import VERSION, Inputs

PACKED = Inputs(Episode(load_scenario("district"), 1).state, {}).pack(slot=7)


def test_unpacking_loses_nothing():
    assert Inputs.unpack(PACKED).pack(slot=7) == PACKED


def test_an_entry_from_a_later_release_is_refused_not_misread():
    later = zlib.decompress(PACKED).replace(b'"version":%d' % VERSION, b'"version":99')
    with pytest.raises(ConflictError, match="slot 7 was decided by a later release"):
        Inputs.unpack(zlib.compress(later))
