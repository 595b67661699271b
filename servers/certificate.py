"""A certificate for servers that speak TLS."""

import subprocess
from pathlib import Path

PASSWORD = "test-only"


def make_certificate(folder: Path) -> Path:
    """Leaves key.pem and keys.p12 in `folder`, and returns the certificate, for `localhost`."""
    for arguments in (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem"
        " -subj /CN=localhost -addext subjectAltName=DNS:localhost",
        f"pkcs12 -export -inkey key.pem -in cert.pem -out keys.p12 -passout pass:{PASSWORD}",
    ):
        subprocess.run(["openssl", *arguments.split()], cwd=folder, check=True, capture_output=True)
    return folder / "cert.pem"
