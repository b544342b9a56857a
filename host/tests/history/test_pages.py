"""What the dashboard answers, and to whom."""

import base64
import html
import http.client
import json
import re
from urllib.parse import urlencode

import numpy as np
import pytest

from cablewatch.core.errors import InputError, OutputError
from cablewatch.history import alarms, events, levels
from cablewatch.web.server import Dashboard

TOKEN = "a token of some length"


def ask(url, path, form=None, **headers):
    connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=60)
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    connection.request("GET" if form is None else "POST", path, form and urlencode(form), named)
    with connection.getresponse() as response:
        response.text = response.read().decode(errors="replace")
    connection.close()
    return response


def test_every_page_answers_with_an_empty_history(serve):
    url, _ = serve()
    for path in ("/", "/status", "/events", "/trends?span=1+year", "/alarms"):
        assert "History only" in ask(url, path).text


def test_lists_are_paged_and_mistakes_are_named(store, serve):
    for ago_s in range(60, 0, -1):
        store.say(ago_s)
    url, _ = serve()
    first, second = (ask(url, f"/events?bay=Mill+Road{more}").text for more in ("", "&after=11"))
    assert (first.count('class="row"'), second.count('class="row"')) == (50, 10)
    assert "bay=Mill+Road&amp;after=11" in first
    for path in ("/events/99", f"/events/{10**30}", "/events?since=soon", "/events/1?finding=x"):
        assert ask(url, path).status == 400
    assert ask(url, "/events/1/correct", {"label": "arc"}).status == 400
    assert ask(url, "/events/1/acknowledge", {"note": "x" * 40_000}).status == 413


def test_trends_leave_blank_the_time_that_was_not_watched(store, serve):
    now = int(store.now_s / 60)
    for minute, amperes in [(now - 200, 100.0), (now - 199, 150.0), (now - 9, 50.0)]:
        levels.save(store.db, "north", levels.Minute(minute, (("Ia", "A", amperes),)))
    page = ask(serve()[0], "/trends").text
    chart = json.loads(html.unescape(re.search("data-chart='(.*?)'", page)[1]))
    (series,) = chart["panels"][0]["series"]
    counts = np.frombuffer(base64.b64decode(series["data"]), "<i2")
    (watched,) = np.nonzero(counts != -32768)
    assert list(chart["start"] + chart["step"] * watched) == [60 * (now - k) for k in (200, 199, 9)]
    assert counts[watched] * series["scale"] == pytest.approx([100, 150, 50], abs=0.01)


def test_other_peoples_text_stays_text(store, serve):
    text = "\"'><script>alert(1)</script>"
    evidence = {text: text, "groups": [[text]], "rows": [{text: text}], "probabilities": {text: 1}}
    store.say(1, text, "trend", evidence, bay=text, summary=text, diagnosis=text)
    url, _ = serve()
    ask(url, "/events/1/acknowledge", {"note": text})
    echoed = f"/events?{urlencode({'bay': text})}"
    for path in ("/", echoed, "/events/1", "/events/1/report", "/trends", "/alarms"):
        page = ask(url, path).text
        assert "<script>alert" not in page
        assert text in html.unescape(page)


def test_the_panels_of_states_show_the_latest_finding(store, serve):
    pattern = {"reference": "mains", "bursts": 7, "phase_bins": 36, "level_bins": 16}
    pattern |= {"full_scale": 40.0, "incipient": [[8, 10, 5]], "benign": [[20, 1, 2]]}
    pattern |= {"span_s": 3.0, "locked": True}
    indicator = {"name": "oil temperature", "value": 97.5, "expected": 60, "share": 0.8}
    for ago_s, groups in [(9, [["S1", "S5"]]), (8, [["S1", "S2"], ["S4", "S5"]])]:
        store.say(ago_s, "stable", "trend", {"groups": groups}, diagnosis="circuits", alarm=False)
    store.say(7, "transformer", "poll", {"indicators": [indicator]}, diagnosis="substation")
    store.say(6, "benign", "burst", {"pattern": pattern}, diagnosis="burst", alarm=False)
    store.say(5, "undetermined", "burst", {}, diagnosis="burst", alarm=False)
    page = ask(serve()[0], "/").text
    for words in ("S1, S2", "oil temperature", "80%", "latest 7 bursts", "not being watched now"):
        assert words in page
    assert "S1, S5" not in page
    assert "5 like an arc, in step with the mains" in page


def test_another_sites_page_can_neither_read_nor_change(store, serve):
    store.say()
    url, _ = serve()
    assert ask(url, "/", Host="rebound.example").status == 403
    assert ask(url, "/", Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="script").status == 403
    link = ask(url, "/", Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="document")
    assert link.status == 200
    assert "frame-ancestors 'none'" in link.headers["Content-Security-Policy"]
    for origin in ("http://other.example", "http://127.0.0.1:1", "null"):
        assert ask(url, "/alarms/1/acknowledge", {}, Origin=origin).status == 403
    assert ask(url, "/alarms/1/acknowledge").status == 405
    assert events.event(store.db, 1).waiting
    assert ask(url, "/alarms/1/acknowledge", {}, Origin=url).status == 303
    assert not alarms.open_alarms(store.db)


def test_a_token_guards_everything(store, serve, monkeypatch):
    store.say()
    monkeypatch.setenv("CABLEWATCH_TOKEN", TOKEN)
    url, _ = serve()
    for path in ("/", "/status", "/events/1/waveform", "/static/../events/1", "/login/../"):
        refused = ask(url, path, Authorization="Bearer wrong", Cookie="cablewatch=")
        assert (refused.status, "Mill Road" in refused.text) == (401, False)
    assert ask(url, "/alarms/1/acknowledge", {}).status == 401
    assert ask(url, "/login", {"token": "wröng"}).status == 401
    cookie = ask(url, "/login", {"token": TOKEN}).headers["Set-Cookie"]
    assert ("HttpOnly" in cookie, "strict" in cookie, TOKEN in cookie) == (True, True, False)
    assert "Mill Road" in ask(url, "/", Cookie=cookie.partition(";")[0], Host="pi.example").text
    assert ask(url, "/", Authorization=f"Bearer {TOKEN}").status == 200


def test_any_address_but_loopback_needs_a_token(monkeypatch):
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("it tried to bind"))
    monkeypatch.delenv("CABLEWATCH_TOKEN", raising=False)
    for host in ("0.0.0.0", "::", "localhost.example"):
        with pytest.raises(InputError, match="needs a token"):
            Dashboard(host, 0)
    monkeypatch.setenv("CABLEWATCH_TOKEN", "secret")
    with pytest.raises(InputError, match="16 characters"):
        Dashboard("0.0.0.0", 0)


def test_a_busy_port_is_named(serve):
    with pytest.raises(OutputError, match=r"cannot serve on 127\.0\.0\.1, port"):
        Dashboard("127.0.0.1", int(serve()[0].rpartition(":")[2]))
