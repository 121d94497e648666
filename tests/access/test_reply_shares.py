"""One caller's unread replies leave room for the others'."""
import unittest

from access_tools import Guarded

SIZE = 12 << 20  # too large for a socket's buffers; it counts as 28.8 MiB


class ReplyShares(unittest.TestCase):
    def start(self, budget):
        self.daemon = self.enterContext(Guarded("--public", "--trusted-proxy", "127.0.0.1", "--reply-budget", budget))

    def ask(self, name, mark, address="192.0.2.1"):
        """The status of a reply that stays unread, or the message of a refusal."""
        zeros = f"[{SIZE} x i8]"
        module = f"@a = global <{{ i8, {zeros} }}> <{{ i8 {mark}, {zeros} zeroinitializer }}>\n".encode()
        connection = self.daemon.send(name, "POST /v1/compile?emit=obj", module, {"X-Forwarded-For": address})
        self.addCleanup(connection.close)
        reply = self.enterContext(connection.getresponse())
        if reply.status == 200:
            return "held"
        body = reply.read()
        self.assertEqual((reply.status, b'"overloaded"' in body), (503, True))
        return "past its share" if b"your share" in body else "past the budget"

    def test_a_token_holds_half(self):
        self.start("128M")
        self.assertEqual([self.ask("alice", mark) for mark in (1, 2, 3, 1)], ["held", "held", "past its share", "held"])
        self.assertEqual([self.ask("bob", 1), self.ask(None, 1), self.ask("ann", 1)],
                         ["held", "held", "past the budget"])

    def test_an_address_holds_an_eighth_and_all_of_them_half(self):
        self.start("240M")
        self.assertEqual([self.ask(None, mark) for mark in (1, 2)], ["held", "past its share"])
        self.assertEqual([self.ask(None, mark, f"192.0.2.{mark}") for mark in (2, 3, 4, 5)],
                         ["held", "held", "held", "past the budget"])
        self.assertEqual([self.ask(None, 1, "192.0.2.6"), self.ask("alice", 1)], ["held", "held"])
