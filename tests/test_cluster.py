"""The dask executor, against a real scheduler and real workers."""

import ipaddress
import re

import psutil
import pytest
from crates import eventually
from distributed import Security

from bench.cluster import cluster

DASK = ("--executor", "dask")
LIBRARY = """
/// ```should_panic
/// subject::checked(3);
/// ```
pub fn checked(n: u8) { if n > 2 { panic!() } }
pub fn count(n: u64) -> u64 { let mut i = 0; while i != n { i = i.wrapping_add(1) } i }
pub fn parse(text: &str) -> u32 { text.trim().parse::<u32>().unwrap() * 2 + 1 }
pub fn small(n: u8) -> bool { n < 10 }
pub fn picky(n: u8) -> u8 { n + 3 }

#[cfg(test)] fn here() -> String { std::env::current_dir().unwrap().display().to_string() }
#[test] fn reads_data() {
    let log = std::path::Path::new("LOG");
    std::fs::write(log.join(std::process::id().to_string()), here()).unwrap();
    while here().contains("worker-") && log.join("hold").exists() {}
    assert_eq!(parse(&std::fs::read_to_string("data/link").unwrap()), 43);
}
#[test] fn spoils_data() {
    let fresh = std::fs::read_to_string("data/own").unwrap() == "fresh";
    std::fs::write("data/own", "spoilt").unwrap();
    assert!(fresh && small(3));
}
#[test] fn fails_on_workers() { assert!(picky(0) > 0 && !here().contains("worker-")) }
#[test] fn counts() { assert_eq!(count(3), 3) }
"""


def project(crate, tmp_path, library=LIBRARY):
    (log := tmp_path / "log").mkdir()
    files = {"src/lib.rs": library.replace("LOG", str(log)), "data/n": "21", "data/own": "fresh"}
    subject = crate(files)
    (subject.root / "data/link").symlink_to("n")
    return subject, log


def join(subject, dask, more=""):
    subject.write({"gamma.toml": f'[plugins.dask]\nscheduler = "{dask.address}"\n{more}'})


def workers_seen(log):
    places = " ".join(path.read_text() for path in log.iterdir())
    return set(re.findall(r"cluster/worker-\d+|gamma-dask-", places))


def test_workers_give_the_local_verdicts_though_one_dies_and_another_joins(crate, tmp_path):
    subject, log = project(crate, tmp_path)
    local = subject.run()
    assert {"killed", "survived", "timeout"} <= set(local.verdicts.values())
    with cluster(tmp_path / "cluster", workers=1) as dask:
        join(subject, dask)
        (log / "hold").touch()
        running = subject.start("run", *DASK)
        eventually(lambda: workers_seen(log))
        dask.processes[1].kill()
        (log / "hold").unlink()
        dask.add_worker()
        dask.add_worker()
        _, stderr = running.communicate(timeout=300)
    assert running.returncode == 0, stderr
    assert subject.last_run().verdicts == local.verdicts
    assert len(workers_seen(log)) > 1
    assert "a worker was lost" in stderr
    assert "ran on this host, as their tests fail on a worker" in stderr


@pytest.mark.parametrize("retries", [0, 2])
def test_with_its_workers_lost_a_mutant_is_pending_until_the_run_is_resumed(
    crate, tmp_path, retries
):
    subject, log = project(crate, tmp_path)
    options = ("--no-doctests", "--re", "parse")
    with cluster(tmp_path / "cluster", workers=1) as dask:
        eventually(lambda: b"Registered to" in (tmp_path / "cluster/worker-1.log").read_bytes())
        join(subject, dask, f"patience = 3\nretries = {retries}")
        (log / "hold").touch()
        running = subject.start("run", *DASK, *options)
        eventually(lambda: workers_seen(log))
        dask.processes[1].kill()
        _, stderr = running.communicate(timeout=300)
        assert running.returncode == 3, stderr
        assert set(subject.last_run().verdicts.values()) == {"pending"}
        (log / "hold").unlink()
        dask.add_worker()
        eventually(lambda: b"Registered to" in (tmp_path / "cluster/worker-2.log").read_bytes())
        resumed = subject.run("--resume-testing").verdicts
    assert resumed == subject.run(*options).verdicts


SHARED = """
pub fn f(n: i32) -> i32 { n * 2 + n * 3 - n * 4 + n * 5 }
// gamma::resource("door")
#[test] fn alone() {
    let door = std::path::Path::new("LOG").join("door");
    if std::fs::create_dir(&door).is_err() { std::fs::write("LOG/clash", "").unwrap() }
    std::fs::write(format!("LOG/{}", std::process::id()), std::env::current_dir().unwrap().to_str().unwrap()).unwrap();
    std::thread::sleep(std::time::Duration::from_millis(40));
    let _ = std::fs::remove_dir(&door);
    assert_eq!(f(1), 6);
}
"""


def test_a_named_resource_holds_across_workers_that_speak_tls(crate, tmp_path):
    subject, log = project(crate, tmp_path, SHARED)
    keys = Security.temporary()
    (tmp_path / "cert").write_text(keys.tls_ca_file)
    (tmp_path / "key").write_text(keys.tls_client_key)
    prefix = "DASK_DISTRIBUTED__COMM__"
    env = {f"{prefix}REQUIRE_ENCRYPTION": "True", f"{prefix}TLS__CA_FILE": str(tmp_path / "cert")}
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        env |= {f"{prefix}TLS__{role}__{n.upper()}": str(tmp_path / n) for n in ("cert", "key")}
    with cluster(tmp_path / "cluster", 2, "--protocol=tls", env=env) as dask:
        assert dask.address.startswith("tls://")
        join(subject, dask, "patience = 20")
        assert "TLS settings" in subject.gamma(*DASK, status=3).stderr
        assert "killed" in subject.run(*DASK, "--no-doctests", env=env).verdicts.values()
    assert len(workers_seen(log)) == 2
    assert not (log / "clash").exists()


def test_a_local_cluster_listens_on_loopback_only_and_ends_with_the_run(crate, tmp_path):
    subject, log = project(crate, tmp_path)
    (log / "hold").touch()
    running = subject.start("run", *DASK, "-j2", "--no-doctests", "--re", "parse")
    eventually(lambda: workers_seen(log))
    family = [parent := psutil.Process(running.pid), *parent.children(recursive=True)]
    sockets = [found for process in family for found in process.net_connections()]
    listening = [found.laddr.ip for found in sockets if found.status == psutil.CONN_LISTEN]
    assert len(listening) > 2
    assert all(ipaddress.ip_address(address).is_loopback for address in listening)
    running.terminate()
    _, stderr = running.communicate(timeout=60)
    assert (running.returncode, "Traceback" in stderr) == (130, False)
    eventually(lambda: not any(p.is_running() and p.status() != "zombie" for p in family))
