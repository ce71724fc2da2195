"""A device for pictures that do not depend on where their kernel ran."""

import pytest

import pycumem as cm


@pytest.fixture
def dev():
    with cm.Device("cpu", on_finding="collect") as device:
        yield device
