"""One Kafka broker. `secure_address` takes SASL PLAIN over TLS, for the user `etl`."""

import base64
import json
from collections.abc import Iterable
from pathlib import Path

from servers.certificate import PASSWORD, make_certificate
from servers.java_server import JavaServer
from servers.process import free_ports

Record = tuple[int, object, object]  # A partition, a key and a value: None, bytes, or JSON.


def _word(value: object) -> str:
    if value is None:
        return "-"
    return base64.b64encode(
        value if isinstance(value, bytes) else json.dumps(value).encode()
    ).decode()


class Kafka(JavaServer):
    def __init__(self, folder: Path, *jvm_flags: str) -> None:
        plain, secure, controller = free_ports(3)
        self.address = f"127.0.0.1:{plain}"
        self.secure_address = f"localhost:{secure}"
        self.certificate = make_certificate(folder)
        settings = {
            "parka.address": self.address,
            "node.id": 1,
            "process.roles": "broker,controller",
            "log.dirs": folder / "data",
            "listeners": f"PLAINTEXT://{self.address},SASL_SSL://{self.secure_address},CONTROLLER://127.0.0.1:{controller}",
            "controller.listener.names": "CONTROLLER",
            "listener.security.protocol.map": (
                "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL"
            ),
            "controller.quorum.voters": f"1@127.0.0.1:{controller}",
            "auto.create.topics.enable": "false",
            "transaction.state.log.min.isr": 1,
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": (
                "org.apache.kafka.common.security.plain.PlainLoginModule required "
                f'user_etl="{PASSWORD}";'
            ),
            "ssl.keystore.location": folder / "keys.p12",
            "ssl.keystore.type": "PKCS12",
            "ssl.keystore.password": PASSWORD,
        } | {
            f"{topic}.{setting}": 1
            for topic in ("offsets.topic", "transaction.state.log")
            for setting in ("replication.factor", "num.partitions")
        }
        (folder / "server.properties").write_text(
            "".join(f"{k}={v}\n" for k, v in settings.items())
        )
        (folder / "conf").mkdir()
        super().__init__(
            "KafkaBroker", folder, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", *jvm_flags
        )

    def send(self, topic: str, records: Iterable[Record], order: str = "send") -> None:
        """The order `begin` sends them in a transaction, which `commit` or `abort` then ends."""
        lines = (f"{partition} {_word(key)} {_word(value)}\n" for partition, key, value in records)
        self.log.with_name("records.txt").write_text("".join(lines))
        self.order(f"{order} {topic}")
