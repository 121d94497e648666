"""Requests that fail, and ways to look at what they leave behind."""
from harness import read_input

LOOP = read_input("loop.ll")
CRASH = {"passes": "trigger-crash-module"}
NVPTX = {"triple": "nvptx64-nvidia-cuda", "cpu": "sm_70", "emit": "asm"}


def calling(intrinsic, padding=""):
    """NVPTX cannot select sin or cos, and each has a signature of its own."""
    return (
        f"; {padding}\ndeclare float @llvm.{intrinsic}.f32(float)\n"
        f"define float @f(float %x) {{\n %y = call float @llvm.{intrinsic}.f32(float %x)\n ret float %y\n}}\n"
    )


def groups_of(daemon):
    return {group["signature"]: group for group in daemon.request("/v1/crashes").json["groups"]}


def is_kept(daemon, crash):
    return daemon.request(f"/v1/crashes/{crash['id']}").status == 200


def save_bundle(daemon, crash, path):
    done = daemon.client("crashes", crash["id"], "--bundle", path)
    assert done.returncode == 0, done.stderr.decode()
    return path
