import time

from cablewatch.core.times import iso
from cablewatch.history.times import local


def test_a_time_before_1970_is_shown_where_the_system_refuses_it(monkeypatch):
    def refuse(_):
        raise OSError(22, "Invalid argument")

    monkeypatch.setattr(time, "localtime", refuse)
    assert local(-3600.0) == "1969-12-31 23:00:00"
    assert iso(-0.25) == "1969-12-31T23:59:59.750+00:00"
