"""open62541's server, with two arrays, one of the wrong type, and one that is read-only.

Takes a port, and for security its certificate and key, the certificate to trust, and a password.
"""

import signal
import sys

import numpy as np
import o6

port, *secrets = sys.argv[1:]


class Login(o6.AccessControl):
    def activateSession(self, endpoint, certificate, session, token):  # noqa: N802
        if (token.userName, bytes(token.password).decode()) != ("cell", secrets[3]):
            raise o6.StatusCodeError(o6.StatusCode.BAD_USER_ACCESS_DENIED)


keys = {}
if secrets:
    keys = {"certificate": secrets[0], "privateKey": secrets[1], "trustList": [secrets[2]]}
    keys |= {"secureOnly": True, "applicationUri": secrets[4]}
    keys |= {"accessControl": Login(anonymous=False, username=True)} if secrets[3] else {}
server = o6.Server(port=int(port), **keys)
for name, kind in (("ToFlawgate", np.uint16), ("FromFlawgate", np.int16), ("Wide", np.int32)):
    server.addVariable(name, server.objectsNode, np.zeros(32, kind), nodeId=f"ns=1;s={name}")
locked = {"nodeId": "ns=1;s=Locked", "writable": False}
server.addVariable("Locked", server.objectsNode, np.zeros(32, np.int16), **locked)
server.start()
signal.pause()
