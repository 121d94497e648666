"""The code, schema/openapi.json and the manual say the same."""
import base64
import json
import re

import jsonschema
from daemon_tools import new_module
from harness import BUILD, ROOT, DaemonTest, read_input, stock, wait_until

SCHEMA = json.loads((ROOT / "schema/openapi.json").read_text())
TYPES = SCHEMA["components"]["schemas"]
FIELDS = TYPES["CompileRequest"]["properties"]


def table_under(page, heading):
    section = (ROOT / "docs" / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in section.splitlines() if line[:1] == "|"][2:]


def names_under(page, heading, column=0):
    return {name for row in table_under(page, heading) for name in re.findall("`(.*?)`", row[column])}


def in_source(pattern, glob):
    return {found for path in ROOT.glob(glob) for found in re.findall(pattern, path.read_text())}


def closed(schema):
    """The schema lets replies grow, but today's may hold nothing that it leaves out."""
    if not isinstance(schema, dict):
        return schema
    strict = {"additionalProperties": False} if "properties" in schema else {}
    return {**strict, **{name: closed(value) for name, value in schema.items()}}


class Contract(DaemonTest):
    def assert_conforms(self, route, reply):
        method, path = route.split()
        responses = SCHEMA["paths"][path][method.lower()]["responses"]
        response = responses[str(reply.status)] if reply.status in (200, 201, 422) else responses["default"]
        if "$ref" in response:
            response = SCHEMA["components"]["responses"][response["$ref"].split("/")[-1]]
        media_type = reply.headers["content-type"].split(";")[0]
        self.assertIn(media_type, response["content"])
        if media_type == "application/json":
            schema = {**response["content"][media_type]["schema"], "components": SCHEMA["components"]}
            jsonschema.Draft202012Validator(closed(schema)).validate(reply.json)

    def test_routes(self):
        in_code = {" ".join(route) for route in in_source(r'\{"([A-Z]+)",\s+"(/.*?)"', "server/http/routes.c")}
        self.assertEqual(in_code, {f"{m.upper()} {path}" for path, item in SCHEMA["paths"].items() for m in item})
        self.assertEqual(in_code, names_under("api.md", "Routes"))

    def test_request_fields(self):
        in_code = in_source(r"\{FIELD\((\w+),", "schema/request_fields.c") | {"ir", "bitcode", "input_sha256"}
        self.assertEqual(in_code, set(FIELDS))
        self.assertEqual(in_code, names_under("api.md", "Request fields"))
        parameters = SCHEMA["paths"]["/v1/compile"]["post"]["parameters"]
        in_query = in_code - {"ir", "bitcode", "files"} | {"file"}
        self.assertEqual(in_query, {parameter["name"] for parameter in parameters})

    def test_field_types_and_choices(self):
        words = {"string": "a string", "boolean": "true or false", "integer": "a whole number", "array": "a list",
                 "object": "an object"}
        for name in FIELDS.keys() - {"ir", "bitcode", "input_sha256"}:
            with self.subTest(name):
                error = self.daemon.post_json("/v1/compile", {"ir": "", name: 0.5}).json["error"]
                self.assertIn(f"{name} must be {words[FIELDS[name]['type']]}", error["message"])
                if "enum" in FIELDS[name]:
                    choices = self.daemon.compile(b"", **{name: "?"})["error"]["message"].split("one of: ")[1]
                    self.assertCountEqual(choices.split(", "), FIELDS[name]["enum"])

    def test_result_members_and_refusal_codes(self):
        self.assertEqual(set(TYPES["Result"]["properties"]), names_under("api.md", "Results"))
        codes = in_source(r'problem_(?:new\(\s*\d+,|in_field\()\s*"(\w+)"', "server/[achs]*/*.c")
        self.assertLessEqual(codes, names_under("api.md", "Refusals", column=1))

    def test_results_conform(self):
        for status, module, fields in (
            ("ok", new_module(), {"emit": "obj", "remarks": ".*"}),
            ("ok", new_module(), {"passes": "print"}),
            ("error", b"define wrong", {}),
            ("error", read_input("opt-verifier-use-before-def.ll"), {}),
            ("crash", new_module(), {"passes": "trigger-crash-module"}),
            ("timeout", read_input("x86-aggregate-slow.ll"), {"emit": "asm", "timeout_ms": 200}),
            ("ok", new_module(), {"passes": "dot-cfg"}),
            ("ok", (ROOT / "examples/saxpy.amdgpu.ll").read_bytes(), {"emit": "fatbin", "cpu": "gfx908,gfx90a"}),
            (None, b"", {"emit": "exe"}),
            (None, b"", {"file": "a:" + "0" * 64}),
        ):
            with self.subTest(fields):
                reply = self.daemon.upload(module, **fields)
                self.assertEqual(reply.json.get("status"), status)
                self.assert_conforms("POST /v1/compile", reply)

    def test_kernel_reports_conform(self):
        for path in (ROOT / "tests" / "passes" / "list-kernels").glob("*.ll"):
            reply = self.daemon.upload(path.read_bytes(), passes="list-kernels", emit="none")
            self.assertTrue(reply.json["reports"]["kernels"])
            self.assert_conforms("POST /v1/compile", reply)

    def test_other_replies_conform(self):
        result = self.daemon.compile(new_module(), passes="dot-cfg", trace=1)
        key, (artifact,) = result["key"], result["artifacts"]
        stored = self.daemon.put_file(base64.b64decode(artifact["base64"]))
        self.assert_conforms("PUT /v1/files/{sha256}", stored)
        file = f"a:{artifact['sha256']}"
        crash = self.daemon.compile(new_module(), passes="trigger-crash-module", file=file)["crash"]["id"]
        reduction = self.daemon.post_json("/v1/reductions", {"crash": crash}).json
        wait_until(lambda: "result" in self.daemon.request(reduction["url"]).json, "the reduction has a result")
        link = self.daemon.post_json("/v1/links", {"ir": "", "files": {"a": {"sha256": artifact["sha256"]}}}).json["id"]
        for path in (path for path, item in SCHEMA["paths"].items() if "get" in item and "assets" not in path):
            with self.subTest(path):
                filled = path.replace("{key}", key).replace("crashes/{id}", f"crashes/{crash}").replace("{step}", "0")
                filled = filled.replace("reductions/{id}", f"reductions/{reduction['id']}")
                filled = filled.replace("{sha256}", artifact["sha256"])
                reply = self.daemon.request("/nodes/local" + filled.replace("links/{id}", f"links/{link}"))
                self.assertEqual(reply.status, 200)
                self.assert_conforms(f"GET {path}", reply)
        self.assertEqual(self.daemon.request("/openapi.json").json, SCHEMA)
        self.assertEqual(self.daemon.request("/v1/info").json["version"], SCHEMA["info"]["version"])

    def test_settings(self):
        usage = stock(BUILD / "irmilld", "--help").decode()
        lines = re.findall(r"^  (--[\w-]+).*?(?:\(default: (.*)\))?$", usage, re.M)
        documented = [(row[0].strip("`"), row[1].strip("`")) for row in table_under("daemon.md", "Settings")]
        self.assertEqual(lines, [*documented, ("--backup", ""), ("--repair", ""), ("--version", "")])

    def test_metrics(self):
        served = re.findall(r"^# TYPE (\w+)", self.daemon.request("/metrics").body.decode(), re.M)
        self.assertCountEqual(served, names_under("daemon.md", "Metrics"))
