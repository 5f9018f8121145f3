"""The calls that measuring makes, against a stand-in for CUDA's driver."""

import ctypes
from ctypes import c_void_p
from functools import partial
from unittest.mock import Mock

import pytest

from gpusim.calibrate.driver import Driver

STREAM = 0x5EED


def giving(value):
    def call(pointer, *_):
        pointer._obj.value = value
        return 0

    return call


class Library(Mock):
    def _get_child_mock(self, **_):
        return Mock(return_value=0)


@pytest.mark.parametrize(
    ("method", "more", "function", "stream_of"),
    [
        ("launch", (), "cuLaunchKernel", lambda arguments: arguments[8] and arguments[8].value),
        (
            "launch_together",
            (),
            "cuLaunchCooperativeKernel",
            lambda arguments: arguments[8] and arguments[8].value,
        ),
        ("launch_clusters", ((2, 1, 1),), "cuLaunchKernelEx", lambda arguments: arguments[0]._obj.stream),
    ],
)
def test_every_kind_of_launch_joins_the_graph_that_is_being_captured(
    monkeypatch, method, more, function, stream_of
):
    library = Library()
    library.cuDeviceGetCount.side_effect, library.cuStreamCreate.side_effect = giving(1), giving(STREAM)
    monkeypatch.setattr(ctypes, "CDLL", lambda _: library)
    driver = Driver(0)
    launch = partial(getattr(driver, method), c_void_p(), (2, 1, 1), (32, 1, 1), 0, [b"1234"], *more)
    with driver.graph(launch, 2):
        launch()
    assert [stream_of(each.args) for each in getattr(library, function).call_args_list] == [
        STREAM,
        STREAM,
        None,
    ]
