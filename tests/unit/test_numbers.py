"""Numbers get the digits that they need."""

import pytest

from evalglass_tui.model.measurement import Interval
from evalglass_tui.number_text import distinct_numbers, number, share, span


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (0.00151, "0.00151"),
        (0.000134567, "0.000135"),
        (-0.005, "−0.005"),
        (0.009999, "0.01"),
        (2e-9, "2.0e−09"),
        (63 / 80, "0.788"),
        (-0.0, "0.000"),
        (1031.74, "1,031.7"),
    ],
)
def test_a_number(value, expected):
    assert number(value) == expected


def test_a_share_rounds_as_its_value_does():
    assert [share(63 / 80), share(0.5), share(1), share(0.9999)] == ["78.8%", "50%", "100%", ">99.9%"]


@pytest.mark.parametrize(
    ("ends", "expected"),
    [
        ((0.00234, 0.0306), "0.002–0.031"),
        ((0.00002, 0.0306), "0.00002–0.031"),
        ((0.00141, 0.00162), "0.00141–0.00162"),
        ((0.9001, 0.9004), "0.9001–0.9004"),
        ((-0.146, -0.06), "−0.146 to −0.060"),
    ],
)
def test_an_interval_never_reads_as_zero_or_as_a_point_unless_it_is(ends, expected):
    assert span(Interval(lower=ends[0], upper=ends[1], level=0.95, method="wilson")) == expected


def test_numbers_that_differ_look_different():
    assert distinct_numbers(0.9001, 0.9004) == ("0.9001", "0.9004")
    assert distinct_numbers(0.5, 0.75) == ("0.500", "0.750")
    assert distinct_numbers(0.1 + 0.2, 0.3) == ("0.300", "0.300")
