"""Share links, and the files of the playground."""
import re

from harness import Daemon, DaemonTest

LINK = {"ir": "; <b>é</b> \0\n", "passes": "sroa", "llvm": "99", "view": {"tab": "cfg", "split": [0.25, 1]}}


class Links(DaemonTest):
    def test_a_link_outlasts_the_cache_and_a_kill(self):
        with Daemon("--cache-size", "0", "--node", "a") as daemon:
            made = daemon.post_json("/v1/links", LINK)
            self.assertEqual(made.status, 201)
            self.assertRegex(made.json["url"], r"^/nodes/a/v1/links/a\.[\w-]{12}$")
            daemon.kill()
            daemon.start()
            self.assertEqual(daemon.request(made.json["url"]).json, LINK)
            self.assertEqual(daemon.post_json("/v1/links", LINK).json, made.json)
            self.assertEqual(daemon.request(made.json["url"], "-X", "DELETE").status, 204)
            self.assertEqual(daemon.request(made.json["url"]).json["error"]["code"], "unknown_link")

    def test_only_requests_are_saved(self):
        for link, field in [
            ({"passes": "sroa"}, "ir"),
            ({"ir": "", "bitcode": ""}, "ir"),
            ({"bitcode": "?"}, "bitcode"),
            ({"ir": "", "view": []}, "view"),
            ({"ir": "", "pases": "sroa"}, "pases"),
        ]:
            reply = self.daemon.post_json("/v1/links", link)
            self.assertEqual((reply.status, reply.json["error"]["field"]), (400, field))

    def test_limits(self):
        with Daemon("--max-link-size", "1K", "--links-per-minute", "3", "--link-storage-size", "500") as daemon:
            self.assertEqual(daemon.post_json("/v1/links", {"ir": " " * 1024}).status, 413)
            replies = [daemon.post_json("/v1/links", {"ir": str(number)}) for number in range(4)]
            self.assertEqual([reply.status for reply in replies], [201, 201, 507, 429])
            self.assertIn(int(replies[3].headers["retry-after"]), range(2, 22))
            self.assertEqual(daemon.request(replies[0].json["url"]).json, {"ir": "0"})


class Page(DaemonTest):
    def test_the_page_and_its_files(self):
        folder = self.scratch() / "web"
        folder.mkdir()
        (folder.parent / "secret.txt").write_text("secret")
        with Daemon("--web-dir", folder) as daemon:
            self.assertIn(b"needs Node.js", daemon.request("/").body)
            (folder / "index.html").write_text("{{nonce}} {{nonce}}")
            (folder / "app.js").write_text("1;")
            first, second = daemon.request("/?link=x"), daemon.request("/")
            nonce = re.search("'nonce-(.*?)'", first.headers["content-security-policy"])[1]
            self.assertEqual(first.body.decode(), f"{nonce} {nonce}")
            self.assertNotEqual(first.body, second.body)

            script = daemon.request("/assets/app.js")
            self.assertEqual((script.body, script.headers["content-type"]), (b"1;", "text/javascript; charset=utf-8"))
            known = ("-H", f"If-None-Match: {script.headers['etag']}")
            self.assertEqual(daemon.request("/assets/app.js", *known).status, 304)
            (folder / "app.js").write_text("2;")
            self.assertEqual(daemon.request("/assets/app.js", *known).body, b"2;")
            for name in "../secret.txt", "..%2Fsecret.txt", "..", "index.html", "missing.js":
                self.assertEqual(daemon.request(f"/assets/{name}", "--path-as-is").status, 404)
