import pytest
from hypothesis import given
from hypothesis import strategies as st

from apportion.kube.quantity import MILLI, canonical, parse, spell


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ("1000m", "1"),
        ("1024Gi", "1Ti"),
        ("1.5Gi", "1536Mi"),
        ("0.5", "500m"),
        ("2000", "2k"),
        (8, "8"),
        ("0Gi", "0"),
        ("0.5Ki", "512"),
        ("12e6", "12e6"),
        ("1e4", "10e3"),
        ("0.1n", "1n"),
        ("1073741824", "1073741824"),
    ],
)
def test_canonical_spelling(written, stored):
    assert canonical(written) == stored


@pytest.mark.parametrize("written", ["", "512GB", "100K", "1 Gi", "1e", "1.2.3", "１", "1e99999"])  # noqa: RUF001
def test_what_is_not_a_quantity(written):
    with pytest.raises(ValueError, match="not a quantity"):
        parse(written)


@given(
    st.sampled_from(["cpu", "memory"]),
    st.integers(0, 10**9),
    st.sampled_from([1, 1000, 1024_000, 2**30 * 1000]),
)
def test_what_we_write_is_exact_and_canonical(resource, count, unit):
    written = spell(resource, count * unit * MILLI)
    assert parse(written) == count * unit * MILLI
    assert canonical(written) == written
