"""Made-up subscription logins. The stand-in plays the makers' own hosts, as a proxy that passes nothing on."""

import base64
import json
import ssl
import subprocess
import threading
import time


def stand_in_for(world, *hosts):
    """Make the stand-in answer HTTPS for these hosts, and return the variables that send a program to it."""
    folder = world.root / "certificates"
    folder.mkdir(exist_ok=True)
    names = ",".join(f"DNS:{host}" for host in hosts)
    _certify(folder, "authority")
    signed = ("-CA", "authority.pem", "-CAkey", "authority.key")
    extensions = ("-addext", f"subjectAltName={names}", "-addext", "basicConstraints=CA:FALSE")
    _certify(folder, "hosts", *signed, *extensions)
    world.standin.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    world.standin.tls.load_cert_chain(folder / "hosts.pem", folder / "hosts.key")
    authority = str(folder / "authority.pem")
    return {
        "HTTPS_PROXY": world.standin.url,
        "NO_PROXY": "127.0.0.1,localhost",
        "NODE_EXTRA_CA_CERTS": authority,
        "SSL_CERT_FILE": authority,
    }


def _certify(folder, name, *options):
    key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key")
    command = ["openssl", "req", "-x509", *key, "-subj", f"/CN={name}", "-days", "2", "-out", f"{name}.pem", *options]
    subprocess.run(command, cwd=folder, capture_output=True, check=True)


def unsigned_token(claims):
    """A JSON Web Token, for a program that reads its claims and leaves the checking to its maker."""
    parts = (json.dumps({"alg": "none"}), json.dumps(claims), "unsigned")
    return ".".join(base64.urlsafe_b64encode(part.encode()).decode().rstrip("=") for part in parts)


class RotatingLogin:
    """A route for a token endpoint at which each refresh token works once, so that losing the answer loses the login.

    `grant(refresh_token)` gives the body of a successful answer.
    """

    def __init__(self, grant):
        self._grant = grant
        self.refreshes = 0
        self.delay = 0
        """The seconds between spending a token and sending its successor."""
        self.spent = threading.Event()

    @property
    def refresh_token(self):
        """The only one that works."""
        return f"dummy-refresh-{self.refreshes}-token"

    def __call__(self, visit):
        if self.refresh_token not in visit.body:
            return 400, {"error": "invalid_grant", "error_description": "That refresh token has been used."}
        self.refreshes += 1
        self.spent.set()
        time.sleep(self.delay)
        return 200, self._grant(self.refresh_token)
