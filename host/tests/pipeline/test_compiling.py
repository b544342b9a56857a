import numba

from cablewatch.dsp.explaining import explaining_compiling


def test_only_the_first_compilation_is_explained():
    said, known = [], numba.njit(lambda x: x + 1)
    known(1)
    with explaining_compiling(said.append):
        assert (known(1), said) == (2, [])
        known(1.0)
        known(1j)
    assert [text.split()[0] for text in said] == ["Compiling"]
