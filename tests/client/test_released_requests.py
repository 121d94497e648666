"""The recorded requests of the first release's client get from today's daemon all that they got from that release's."""
import base64
import json

from harness import DaemonTest, wait_until
from record_release import describe, send
from released_commands import COMMANDS, RECORDING

# Other members need only keep their type.
SAME_VALUE = {"status", "code", "kind", "severity", "stage", "line", "column", "cached", "llvm", "content-type",
              "irmill-cache"}
SAME_IN_ONE_LLVM = {"sha256", "irmill-sha256", "signature"}


class ReleasedRequests(DaemonTest):
    def setUp(self):
        self.exchanges = [json.loads(line) for line in RECORDING.read_text().splitlines()]
        self.ids = {}  # today's ids and keys, by the recorded ones
        recorded = self.exchanges[0]["reply"]["json"]["llvm_version"]
        self.same = SAME_VALUE | (SAME_IN_ONE_LLVM if self.daemon.compile("")["llvm_version"] == recorded else set())

    def with_todays_ids(self, request):
        path, body = request["path"], base64.b64decode(request["body"])
        for old, new in self.ids.items():
            path, body = path.replace(old, new), body.replace(old.encode(), new.encode())
        return {**request, "path": path, "body": base64.b64encode(body)}

    def answer(self, request):
        """None while a reduction that it asks about goes on."""
        reply = describe(send(self.daemon, request))
        return None if request["method"] == "GET" and reply.get("json", {}).get("state") == "running" else reply

    def assert_holds(self, new, old, *place):
        self.assertIs(type(new), type(old), place)
        if isinstance(old, dict):
            for name, member in old.items():
                self.assertIn(name, new, place)
                self.assert_holds(new[name], member, *place, name)
        elif isinstance(old, list) and old:
            self.assertTrue(new, place)
            self.assert_holds(new[0], old[0], *place, 0)
        elif place[-1] in ("id", "key"):
            self.ids[old] = new
        elif place[-1] in self.same:
            self.assertEqual(new, old, place)

    def test_every_reply_holds_what_it_held(self):
        self.assertLessEqual({line for _, line, _ in COMMANDS}, {exchange["command"] for exchange in self.exchanges})
        for exchange in self.exchanges:
            with self.subTest(exchange["command"], path=exchange["request"]["path"]):
                request = self.with_todays_ids(exchange["request"])
                reply = wait_until(lambda: self.answer(request), "the reduction ends")
                self.assert_holds(reply, exchange["reply"])
