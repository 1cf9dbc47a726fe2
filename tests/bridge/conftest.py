import asyncio
from importlib.util import find_spec

import pytest

collect_ignore_glob = [] if find_spec("pymavlink") else ["test_*.py"]


@pytest.fixture
def rig(service):
    from support.rig import Rig  # It needs the mavlink extra.

    rigs = []
    with asyncio.Runner() as runner:

        def make(*args, **kwargs):
            rigs.append(Rig(service, runner, *args, **kwargs))
            rigs[-1].fly(1)
            return rigs[-1]

        yield make
        for each in rigs:
            each.close()
