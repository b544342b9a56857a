"""Publishes to an MQTT broker at QoS 1. A message leaves the outbox on the broker's PUBACK."""

import socket
import ssl
import sys
import threading
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode

from cablewatch.core.errors import InputError
from cablewatch.core.site import MqttSettings
from cablewatch.history.outbox import Message

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_KEEP_ALIVE_S = 20
_FIRST_CONTACT_S = 3.0
_RETAINED = ("status", "open_alarms")


class Mqtt:
    name = "MQTT"
    at_a_time = 20  # paho's limit for messages in flight
    topics: Collection[str] = ("finding", "alarm", "open_alarms")

    def __init__(self, settings: MqttSettings) -> None:
        self._host, self._port, user, self._prefix, secure = _parse(settings.url)
        self.destination = f"{self._host}:{self._port}/{self._prefix}"
        self.trouble: str | None = f"{self._host}:{self._port} has not answered."
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        self._contacted = threading.Event()
        self._in_flight: dict[Message, MQTTMessageInfo] = {}
        if secure:
            client.tls_set_context(_tls(settings))
        elif settings.ca_file or settings.cert_file:
            raise InputError("mqtt: certificates are given, so the url must begin with mqtts://")
        if settings.password_file and not user:
            raise InputError("mqtt: a password needs a user, as in mqtts://USER@HOST")
        if user:
            client.username_pw_set(user, _password(settings.password_file))
        client.will_set(f"{self._prefix}/status", "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, 15)
        client.on_connect = self._on_connect
        client.on_connect_fail, client.on_disconnect = self._on_failure, self._on_disconnect

    def open(self) -> None:
        self._client.connect_async(self._host, self._port, _KEEP_ALIVE_S)
        self._client.loop_start()

    def send(self, messages: Sequence[Message], abort: threading.Event) -> int:
        self._contacted.wait(_FIRST_CONTACT_S)
        if self.trouble:
            return 0
        for message in messages:
            if message not in self._in_flight:  # paho itself repeats these when it reconnects
                self._in_flight[message] = self._publish(message.topic, message.body)
        for done, message in enumerate(messages):
            while not self._in_flight[message].is_published():
                if self.trouble or abort.is_set():
                    return done
                self._in_flight[message].wait_for_publish(0.1)
            del self._in_flight[message]
        return len(messages)

    def close(self) -> None:
        """A broker sends the will only if we vanish, so a clean exit says the same itself."""
        if not self.trouble:
            self._publish("status", "offline").wait_for_publish(1.0)
        self._client.disconnect()

    def _publish(self, topic: str, body: str) -> MQTTMessageInfo:
        receipt = self._client.publish(f"{self._prefix}/{topic}", body, 1, topic in _RETAINED)
        if receipt.rc in (MQTTErrorCode.MQTT_ERR_NO_CONN, MQTTErrorCode.MQTT_ERR_CONN_LOST):
            receipt.rc = MQTTErrorCode.MQTT_ERR_SUCCESS  # paho holds it for the next connection
        return receipt

    def _on_connect(self, _client: Client, _data: Any, _flags: Any, reason: Any, _: Any) -> None:
        if reason.is_failure:
            self._set_trouble(f"the broker refused us ({reason}).")
        else:
            self._publish("status", "online")
            self._set_trouble(None)

    def _on_failure(self, *_: Any) -> None:
        why = sys.exception() or "no answer"  # paho calls this while handling the error
        self._set_trouble(f"cannot connect to {self._host}:{self._port} ({why}).")

    def _on_disconnect(self, *_: Any) -> None:
        self._set_trouble(self.trouble or f"the connection to {self._host}:{self._port} was lost.")

    def _set_trouble(self, trouble: str | None) -> None:
        self.trouble = trouble
        self._contacted.set()


def _parse(url: str) -> tuple[str, int, str, str, bool]:
    """Host, port, user, topic prefix and whether to use TLS. No error repeats the URL."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in _PORTS and parts.hostname and parts.password is None:
            prefix = unquote(parts.path).strip("/") or f"cablewatch/{socket.gethostname()}"
            if not set("+#?\0") & set(prefix + url):
                port, user = parts.port or _PORTS[parts.scheme], unquote(parts.username or "")
                return parts.hostname, port, user, prefix, parts.scheme == "mqtts"
    raise InputError(
        "mqtt: write the url as mqtts://[USER@]HOST[:PORT][/TOPIC], or mqtt:// for no TLS, with "
        "no + or # in it. A password goes in password_file."
    )


def _tls(settings: MqttSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.cert_file:
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")
    except OSError as error:
        files = filter(None, (settings.ca_file, settings.cert_file, settings.key_file))
        raise InputError(f"mqtt: cannot use {', '.join(files)}: {error.strerror}") from error
    return context


def _password(path: str | None) -> str | None:
    try:
        return Path(path).read_text(encoding="utf-8-sig").rstrip("\r\n") if path else None
    except (OSError, UnicodeDecodeError) as error:
        why = getattr(error, "strerror", "it is not UTF-8 text")
        raise InputError(f"mqtt: cannot read {path}: {why}") from error
