"""The Containerfile and the Kubernetes manifests, as far as they can be checked without an engine or a cluster."""
import re
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import yaml
from checkers import run
from harness import BUILD, ROOT, Daemon, wait_until

CONTAINERFILE = (ROOT / "deploy/container/Containerfile").read_text().replace("\\\n", " ")
SECRET = "a-secret-of-this-test"


def pod_of(workload):
    return workload["spec"]["template"]["spec"]


class KubernetesTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.objects = list(yaml.safe_load_all(run(BUILD / "checkers/kubectl", "kustomize", ROOT / "deploy")))
        [cls.nodes], [cls.front], [cls.files] = map(cls.of_kind, ("StatefulSet", "Deployment", "ConfigMap"))

    @classmethod
    def of_kind(cls, kind):
        return [found for found in cls.objects if found["kind"] == kind]

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="irmill-test-")))

    def test_the_yaml_is_clean(self):
        rules = "{extends: default, rules: {document-start: disable, line-length: {max: 120}}}"
        run("yamllint", "--strict", "--config-data", rules, ROOT / "deploy")

    def test_every_reference_finds_its_object(self):
        labels = [workload["spec"]["template"]["metadata"]["labels"] for workload in (self.nodes, self.front)]
        self.assertEqual([workload["spec"]["selector"]["matchLabels"] for workload in (self.nodes, self.front)], labels)
        services = {service["metadata"]["name"]: service["spec"]["selector"] for service in self.of_kind("Service")}
        self.assertEqual(services, {self.nodes["spec"]["serviceName"]: labels[0], "irmill": labels[1]})
        self.assertEqual(pod_of(self.front)["volumes"][0]["configMap"]["name"], self.files["metadata"]["name"])
        for workload in (self.nodes, self.front):
            claims = [claim["metadata"] for claim in workload["spec"].get("volumeClaimTemplates", [])]
            self.assertCountEqual([mount["name"] for mount in pod_of(workload)["containers"][0]["volumeMounts"]],
                                  [volume["name"] for volume in pod_of(workload)["volumes"] + claims])

    def test_a_rolling_restart_waits_between_nodes(self):
        self.assertEqual(self.nodes["spec"]["podManagementPolicy"], "OrderedReady")
        self.assertGreater(self.nodes["spec"]["minReadySeconds"], 0)

    def test_the_units_reload_needs_only_the_shell(self):
        command = re.search(r"(?m)^ExecReload=(.*)", (ROOT / "deploy/systemd/irmill.service").read_text())[1]
        with Daemon("--prime=none") as daemon:
            words = shlex.split(command.replace("${MAINPID}", str(daemon.process.pid)))
            self.assertEqual(words[0], "/bin/sh")
            subprocess.run(words, env={"PATH": str(self.folder)}, check=True)
            wait_until(lambda: "the tokens stay as they were" in daemon.log_text(), "the daemon has the signal")

    def test_every_container_is_probed_limited_and_unprivileged(self):
        for pod in (pod_of(self.nodes), pod_of(self.front)):
            self.assertTrue(pod["securityContext"]["runAsNonRoot"])
            for container in pod["containers"]:
                self.assertLessEqual({"readinessProbe", "livenessProbe"}, set(container))
                self.assertCountEqual(container["resources"]["limits"], ["cpu", "memory"])
                self.assertEqual(container["securityContext"]["capabilities"], {"drop": ["ALL"]})

    def test_haproxy_accepts_its_files_which_name_every_pod(self):
        for name, text in self.files["data"].items():
            (self.folder / name).write_text(text)
        run(shutil.which("haproxy") or "/usr/sbin/haproxy", "-c", "-f", self.folder, environment={"NAMESPACE": "team"})
        nodes = self.files["data"]["nodes.cfg"]
        pods = [f"{self.nodes['metadata']['name']}-{number}" for number in range(self.nodes["spec"]["replicas"])]
        self.assertEqual(re.findall(r'^ +server (\S+) "([\w-]+)\.([\w-]+)\.', nodes, re.M),
                         [(pod, pod, self.nodes["spec"]["serviceName"]) for pod in pods])
        for line in (ROOT / "deploy/haproxy/nodes.cfg").read_text().splitlines():
            if not re.match(r" *(server |#)", line):
                self.assertIn(line, nodes)

    def test_the_daemon_runs_with_the_pods_flags_and_the_images_environment(self):
        """Only the address, the files, and the wait before it stops differ."""
        tokens = self.folder / "tokens"
        tokens.write_text(f"farm compile 4 {SECRET}\n")
        tokens.chmod(0o440)
        [container] = pod_of(self.nodes)["containers"]
        values = {"POD_NAME": "irmill-0", "CORES": "1"}
        self.assertCountEqual([variable["name"] for variable in container["env"]], values)
        flags = [re.sub(r"\$\((\w+)\)", lambda found: values[found[1]], flag) for flag in container["args"]]
        environment = dict(re.findall(r"(IRMILLD_\w+)=(\S+)", CONTAINERFILE))
        ours = {"--tokens": f"--tokens={tokens}", "--drain-ms": "--drain-ms=0"}
        with Daemon(*(ours.get(flag.split("=")[0], flag) for flag in flags), environment=environment) as daemon:
            self.assertEqual(daemon.request(container["readinessProbe"]["httpGet"]["path"]).status, 200)
            self.assertEqual(daemon.upload("").status, 401)
            reply = daemon.upload("", "-H", f"Authorization: Bearer {SECRET}", "-H", "Host: irmill:7417")
            self.assertRegex(reply.json["url"], "^/nodes/irmill-0/")
            usage = run(daemon.program, "--help")
        for variable in environment:
            self.assertRegex(usage, "--" + variable.removeprefix("IRMILLD_").lower().replace("_", "-") + "[= ]")

    def test_the_images_commands_parse_and_its_user_is_the_pods(self):
        for command in re.findall(r"^RUN (?:--mount=\S+)?(.*)", CONTAINERFILE, re.M):
            run("sh", "-n", "-c", command)
        user = "USER {runAsUser}:{runAsGroup}\n".format(**pod_of(self.nodes)["securityContext"])
        self.assertIn(user, CONTAINERFILE)
