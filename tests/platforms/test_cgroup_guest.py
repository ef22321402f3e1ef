"""Memory limits need a kernel whose controller we own, so these tests boot one in QEMU."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import attrs
import pytest
from host import need

import gamma_cgroup
import gamma_framework
import gamma_sandbox

SCENES = Path(__file__).with_name("in_guest.py")
MODULES = (
    "virtio_ring virtio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci "
    "netfs fscache 9pnet 9pnet_virtio 9p"
)
INIT = """#!/tools/busybox sh
/tools/busybox --install -s /tools
export PATH=/tools
mkdir -p /proc /sys /dev /tmp /bin
ln -s /tools/sh /bin/sh
chmod 755 / /root
chmod 1777 /tmp
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
mount -t cgroup2 cgroup /sys/fs/cgroup
# Which modules exist, and which comes first, depends on the kernel's version.
for pass in 1 2; do for name in {modules}; do insmod /modules/$name.ko 2>/dev/null; done; done
share() {{ mkdir -p "$2"; mount -t 9p -o trans=virtio,ro,cache=loose,msize=512000 "$1" "$2"; }}
{shares}
{command}
poweroff -f
"""


def outermost(folders):
    return sorted(f for f in folders if f.is_dir() and not folders.intersection(f.parents))


def initramfs(folder, kernel, shares, command):
    (folder / "tools").mkdir(parents=True)
    (folder / "modules").mkdir()
    shutil.copy(shutil.which("busybox"), folder / "tools")
    for name in MODULES.split():
        if (module := kernel / "modules" / f"{name}.ko").exists():
            shutil.copy(module, folder / "modules")
    mounts = "\n".join(shlex.join(["share", f"s{n}", str(at)]) for n, at in enumerate(shares))
    (folder / "init").write_text(INIT.format(modules=MODULES, shares=mounts, command=command))
    (folder / "init").chmod(0o755)
    names = "\n".join(str(path.relative_to(folder)) for path in sorted(folder.rglob("*")))
    archive = ["busybox", "cpio", "-o", "-H", "newc"]
    return subprocess.check_output(archive, cwd=folder, input=names.encode())


def boot(kernel, scratch):
    """The console of a guest that sees our Python read-only, and has no network."""
    disk = scratch / "disk"
    disk.mkdir(mode=0o755)
    # One for each user, so that each fills the page cache anew.
    for user in ("0", "65534"):
        with (disk / user).open("wb") as sparse:
            sparse.truncate(64 << 20)
    python = Path(sys.executable).resolve()
    imports = [
        Path(module.__file__).parents[1]
        for module in (gamma_cgroup, gamma_framework, gamma_sandbox, attrs)
    ]
    system = map(Path, ("/usr", "/lib", "/lib64", sys.base_prefix, python.parent))
    shares = {at: at for at in outermost({*system, *imports, SCENES.parent})} | {"/disk": disk}
    path = os.pathsep.join(map(str, imports))
    command = shlex.join(["env", f"PYTHONPATH={path}", str(python), "-S", "-B", str(SCENES)])
    (scratch / "initrd").write_bytes(initramfs(scratch / "root", kernel, shares, command))
    qemu = "qemu-system-x86_64 -accel tcg -m 512 -nic none -nographic -no-reboot".split()
    qemu += ["-kernel", kernel / "vmlinuz", "-initrd", scratch / "initrd"]
    qemu += ["-append", "console=ttyS0 loglevel=1 panic=-1 mitigations=off"]
    for number, source in enumerate(shares.values()):
        options = f"mount_tag=s{number},security_model=none,readonly=on,multidevs=remap"
        qemu += ["-virtfs", f"local,path={source},{options}"]
    console = subprocess.check_output(qemu, stdin=subprocess.DEVNULL, timeout=600)
    return console.decode(errors="replace")


def check_trials(seen):
    assert seen["memory"] == seen["memory meanwhile"] == "kernel"
    assert seen["unwatched"] == [-9, True]
    assert seen["hog"]["ending"] == seen["hog child"]["ending"] == [None, "memory"]
    assert seen["modest"]["ending"] == [3, None]
    assert 19 << 20 < seen["modest"]["peak"] < 32 << 20
    # It reads twice its ceiling, and page cache neither stops it nor counts.
    assert seen["reader"]["ending"] == seen["after"]["ending"] == [0, None]
    assert seen["reader"]["peak"] < 16 << 20
    assert seen["restored"]


# One test, since parallel workers would each boot for a fixture.
@pytest.mark.skipif(sys.platform != "linux", reason="the guest runs this host's Python")
def test_the_kernel_holds_the_ceiling_for_root_and_for_a_delegated_user(tmp_path):
    kernel = Path(os.environ.get("GAMMA_GUEST_KERNEL", tmp_path)).absolute()
    tools = all(map(shutil.which, ("qemu-system-x86_64", "busybox")))
    need("qemu", tools and os.uname().machine == "x86_64" and (kernel / "vmlinuz").exists())
    console = boot(kernel, tmp_path)
    print(console)
    seen = dict(json.loads(line[7:]) for line in console.splitlines() if line.startswith("RESULT "))
    check_trials(seen["root"])
    check_trials(seen["delegated"])
    assert seen["squeezed"] == [-9, False]
    assert seen["protected"]["files"].startswith("seccomp")
    assert seen["protected"]["plain"] == [["known"], [], ["refused"]]
    # Before Linux 6.6 there is no private copy, and the write is refused again.
    assert seen["protected"]["private"] in ([[], [], []], [[], ["known"], ["refused"]])
    assert seen["protected"]["left"] == ["known", "scratch"]
    assert seen["shared"] == [True, "sampled"]
    assert seen["undelegated"][0] is False
    assert seen["before the kill"]["handed down"] == ["memory"]
    assert seen["killed"] == {"children": [], "handed down": [], "empty": True}
