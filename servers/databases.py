"""MariaDB and PostgreSQL. Each has TLS, the database `shop`, and the user `etl` with a password."""

import getpass
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from servers.certificate import make_certificate
from servers.process import Server, free_ports

PASSWORD = "s3cret/p@ss"


class Database(Server):
    scheme: str

    def __init__(self, command: list[str], folder: Path, port: int, client: list[str]) -> None:
        self.url = f"{self.scheme}://etl@localhost:{port}/shop"
        self.port = port
        self.client = client
        self.folder = folder
        self.certificate = folder / "cert.pem"
        super().__init__(command, folder / "server.log")
        self.wait_until(lambda: self._run("SELECT 1").returncode == 0)

    def sql(self, statements: str) -> str:
        """Runs them as the administrator, and returns the rows with tabs between their values."""
        result = self._run(statements)
        if result.returncode != 0:
            raise RuntimeError(result.stderr)
        return result.stdout

    def _run(self, statements: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            self.client, input=statements, capture_output=True, text=True, check=False
        )


class MariaDb(Database):
    scheme = "mysql"

    def __init__(self, folder: Path) -> None:
        [port] = free_ports(1)
        certificate = make_certificate(folder)
        options = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
        options += ["--skip-name-resolve", "--innodb-flush-log-at-trx-commit=0"]
        setup = ["--auth-root-authentication-method=normal", "--skip-test-db"]
        subprocess.run(["mariadb-install-db", *options, *setup], check=True, capture_output=True)
        options += [
            "--bind-address=127.0.0.1",
            f"--port={port}",
            "--socket=socket",
            "--pid-file=pid",
        ]
        options += [f"--ssl-cert={certificate}", f"--ssl-key={folder}/key.pem"]
        options += ["--default-time-zone=+09:00", "--innodb-buffer-pool-size=1G"]
        client = ["mariadb", "--no-defaults", "-h127.0.0.1", f"-P{port}", "-uroot", "--skip-ssl"]
        client += ["--batch", "--quick", "--skip-column-names", "--default-character-set=utf8mb4"]
        super().__init__(["/usr/sbin/mariadbd", *options], folder, port, client)
        self.sql(
            f"CREATE DATABASE shop CHARSET utf8mb4; CREATE USER etl IDENTIFIED BY '{PASSWORD}';"
            "GRANT SELECT ON shop.* TO etl"
        )
        self.client.append("shop")

    def drop_sessions(self) -> None:
        for number in self.sql(
            "SELECT id FROM information_schema.processlist WHERE user = 'etl'"
        ).split():
            self._run(f"KILL {number}")


class Postgres(Database):
    """The server refuses root, so it keeps its files where the user postgres can reach them."""

    scheme = "postgresql"

    def __init__(self) -> None:
        [port] = free_ports(1)
        folder = Path(tempfile.mkdtemp(prefix="parka-postgres-"))
        make_certificate(folder)
        programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb")).parent
        owner = []
        if os.geteuid() == 0:
            for path in (folder, folder / "key.pem"):
                shutil.chown(path, "postgres")
            owner = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"]
        setup = ["-D", "data", "-U", "admin", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run(
            [*owner, programs / "initdb", *setup], cwd=folder, check=True, capture_output=True
        )
        rules = "host all admin 127.0.0.1/32 trust\nhost all etl 127.0.0.1/32 scram-sha-256\n"
        (folder / "data" / "pg_hba.conf").write_text(rules)
        command = [*owner, f"{programs}/postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(port)]
        command += ["-k", "", "--fsync=off", "--timezone=Asia/Tokyo", "--ssl=on"]
        command += [f"--ssl-cert-file={folder}/cert.pem", f"--ssl-key-file={folder}/key.pem"]
        client = [f"{programs}/psql", "-XqAt", "-F\t", "-vON_ERROR_STOP=1"]
        address = f"host=127.0.0.1 port={port} user=admin sslmode=disable dbname="
        super().__init__(command, folder, port, [*client, address + "postgres"])
        self.sql(
            f"CREATE DATABASE shop; CREATE USER etl PASSWORD '{PASSWORD}'; "
            "GRANT pg_read_all_data TO etl"
        )
        self.client[-1] = address + "shop"

    def drop_sessions(self) -> None:
        self.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'etl'")

    def stop(self) -> None:
        self.process.send_signal(signal.SIGQUIT)  # A kill would leave its children.
        self.process.communicate()
        shutil.rmtree(self.folder)
