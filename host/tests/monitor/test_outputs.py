"""MQTT against mosquitto on loopback, and the command hook."""

import json
import queue
import socket
import subprocess
import sys
import time

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from cablewatch.core.errors import InputError
from cablewatch.core.findings import Finding
from cablewatch.core.signals import Notice
from cablewatch.core.site import HookSettings, MqttSettings
from cablewatch.history.alarms import Alarm
from cablewatch.monitor import delivery
from cablewatch.outputs import hook
from cablewatch.outputs.hook import Hook
from cablewatch.outputs.mqtt import Mqtt


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Broker:
    """With a subscriber whose session, like the broker's queue for it, outlasts an outage."""

    def __init__(self, program, folder):
        self.port, self._program, self._folder = free_port(), program, folder
        self.url = f"mqtt://127.0.0.1:{self.port}/site"
        self._heard = queue.SimpleQueue()
        self._process = None
        self._client = Client(CallbackAPIVersion.VERSION2, "listener", clean_session=False)
        self._client.on_message = lambda _, __, m: self._heard.put((m.topic, m.payload.decode()))
        self._client.on_subscribe = lambda *_: self._heard.put(("site/subscribed", ""))
        self._client.reconnect_delay_set(0.1, 0.1)

    def start(self, more=""):
        settings = self._folder / "mosquitto.conf"
        settings.write_text(
            f"user root\nper_listener_settings true\npersistence true\n"
            f"persistence_location {self._folder}/\n"
            f"listener {self.port} 127.0.0.1\nallow_anonymous true\n{more}"
        )
        self._process = subprocess.Popen([self._program, "-c", settings], stderr=subprocess.DEVNULL)

    def subscribe(self):
        self._client.on_connect = lambda client, *_: client.subscribe("site/#", 1)
        self._client.connect_async("127.0.0.1", self.port)
        self._client.loop_start()
        self.next("subscribed")

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def close(self):
        self._client.disconnect()
        if self._process:
            self.stop()

    def next(self, topic):
        while (message := self._heard.get(timeout=60))[0] != f"site/{topic}":
            pass
        return message[1]

    def events(self, count):
        """The numbers of the next findings, of which any may come twice."""
        numbers = {}
        while len(numbers) < count:
            numbers[json.loads(self.next("finding"))["event"]] = None
        return list(numbers)


@pytest.fixture
def broker(mosquitto, tmp_path):
    broker = Broker(mosquitto, tmp_path)
    yield broker
    broker.close()


def waiting(bench):
    with bench.db() as db:
        return db.execute("SELECT count(*) FROM outbox").fetchone()[0]


def test_findings_outlast_a_broker_outage_and_a_restart(bench, broker, monkeypatch):
    monkeypatch.setattr(delivery, "ALARM_AFTER_S", 0.1)
    broker.start()
    broker.subscribe()

    def before():
        assert broker.next("status") == "online"
        yield bench.second(0, arc=True)
        finding = json.loads(broker.next("finding"))
        assert finding.items() >= (bench.until(Finding).to_dict() | {"trial": False}).items()
        broker.stop()
        yield bench.second(1, arc=True)
        bench.until(Finding, 2)
        broker.start()
        while json.loads(broker.next("finding"))["event"] != 2:
            pass
        broker.stop()
        yield from (bench.second(k, arc=True) for k in (2, 3))
        bench.until(Finding, 4)
        bench.until(Alarm, kind="output")

    bench.run(before, outputs=[Mqtt(MqttSettings(broker.url))])
    assert "left in the outbox" in bench.of(Notice)[-1].text
    broker.start()

    def after():
        yield bench.second(4, arc=True)
        while (numbers := broker.events(1)) == [2]:
            pass
        assert numbers + broker.events(2) == [3, 4, 5]

    bench.run(bench.watch(after, "another port"), outputs=[Mqtt(MqttSettings(broker.url))])
    while (status := broker.next("status")) == "online":  # retained, so it can come again
        pass
    assert status == "offline"
    assert waiting(bench) == 0


def test_the_will_says_offline_when_the_monitor_is_killed(broker):
    broker.start()
    broker.subscribe()
    script = (
        "from cablewatch.outputs.mqtt import Mqtt, MqttSettings; "
        f"(output := Mqtt(MqttSettings({broker.url!r}))).open(); input()"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE) as process:
        assert broker.next("status") == "online"
        process.kill()
    assert broker.next("status") == "offline"


def test_tls_checks_the_broker_and_the_password_is_sent(bench, broker, openssl, tmp_path):
    key, certificate, port = tmp_path / "key.pem", tmp_path / "broker.pem", free_port()
    making = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=broker -addext"
    files = ["subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([openssl, *making.split(), *files], check=True, capture_output=True)
    (tmp_path / "users").touch(0o600)
    subprocess.run(["mosquitto_passwd", "-b", tmp_path / "users", "pi", "open sesame"], check=True)
    (tmp_path / "password").write_bytes(b"open sesame\r\n")
    broker.start(
        f"listener {port} 127.0.0.1\ncertfile {certificate}\nkeyfile {key}\n"
        f"password_file {tmp_path / 'users'}\n"
    )
    broker.subscribe()
    url, password = f"mqtts://pi@127.0.0.1:{port}/site", str(tmp_path / "password")

    def run(output, words):
        def items():
            yield bench.second(0, arc=True)
            deadline_s = time.monotonic() + 60
            while words not in str(output.trouble) and time.monotonic() < deadline_s:
                time.sleep(0.02)
            assert words in str(output.trouble)

        bench.run(items, outputs=[output])

    run(Mqtt(MqttSettings(url, password)), "certificate verify failed")
    run(Mqtt(MqttSettings(url, ca_file=str(certificate))), "Not authorized")
    run(Mqtt(MqttSettings(url, password, str(certificate))), "None")
    assert broker.events(3) == [1, 2, 3]


@pytest.mark.parametrize(
    "url", ["127.0.0.1", "mqtt://pi:secret@127.0.0.1", "mqtt://127.0.0.1/a/#", "mqtt://127.0.0.1:x"]
)
def test_a_wrong_url_is_refused_without_repeating_it(url):
    with pytest.raises(InputError, match="write the url as") as refusal:
        Mqtt(MqttSettings(url))
    assert "secret" not in str(refusal.value)


def python_hook(script, *arguments, **settings):
    command = (sys.executable, "-I", "-S", "-c", f"import os, sys, time; {script}")
    return Hook(HookSettings((*command, *map(str, arguments)), **settings))


def test_a_slow_hook_delays_nothing_and_gets_everything_in_order(bench, tmp_path):
    script = (
        "[time.sleep(0.02) for _ in iter(lambda: os.path.exists(sys.argv[2]), True)]; "
        "open(sys.argv[1], 'a').write(sys.stdin.read())"
    )
    got, gate = tmp_path / "got; echo $HOME", tmp_path / "gate"

    def items():
        yield from (bench.second(k, arc=True) for k in range(3))
        bench.until(Finding, 3)
        assert not got.exists()
        gate.touch()

    output = python_hook(script, got, gate, on=("finding", "alarm"), timeout_s=120)
    bench.run(items, outputs=[output])
    messages = [json.loads(line) for line in got.read_text().splitlines()]
    assert [(m["type"], m["event"]) for m in messages] == [
        *(("finding", 1), ("alarm", 1), ("finding", 2), ("finding", 3))
    ]
    assert waiting(bench) == 0


@pytest.mark.parametrize(
    ("script", "timeout_s", "words"),
    [("sys.exit('no pager')", 60, "status 1. no pager"), ("time.sleep(600)", 0.05, "too long")],
)
def test_a_failing_hook_is_an_alarm_and_keeps_its_message(
    bench, monkeypatch, script, timeout_s, words
):
    monkeypatch.setattr(delivery, "ALARM_AFTER_S", 0.1)
    monkeypatch.setattr(hook, "PAUSES_S", (600,))

    def items():
        yield bench.second(0, arc=True)
        assert words in bench.until(Alarm, kind="output").text

    bench.run(items, outputs=[python_hook(script, timeout_s=timeout_s)])
    assert waiting(bench) == 1


def test_a_hook_that_is_not_a_program_is_refused_at_the_start():
    with pytest.raises(InputError, match="not a program"):
        Hook(HookSettings(("page-someone --now",)))
