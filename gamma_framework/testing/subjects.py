"""The programs that a containment backend is given to hold. Each is run with `python -c`."""

REPORT = """\
import os, sys
given = [sys.argv[1], os.environ.get("KIT"), "PATH" in os.environ, os.listdir(), sys.stdin.read()]
print(ascii(given), flush=True)
print("stderr", file=sys.stderr, flush=True)
sys.exit(7)
"""

WRITE_TO = "import os, sys; os.write(int(sys.argv[1]), b'inherited')"
EXIT_WITH = "import sys; sys.exit(int(sys.argv[1]))"
SIGNAL = "import os; os.kill(os.getpid(), 9)"
ALLOCATE = "import sys; held = b'x' * int(sys.argv[1])"

# Whatever goes wrong, nothing here lives for more than two minutes.
WORKER = """\
import os, sys, time
held = b"x" * int(sys.argv[1])
while time.process_time() < float(sys.argv[2]):
    pass
print("ready", os.getpid(), flush=True)
time.sleep(120)
"""

PARENT = """\
import subprocess, sys
command = [sys.executable, "-ISc", *sys.argv[2:]]
child = subprocess.Popen(command, start_new_session=sys.argv[1] == "flee")
if sys.argv[1] == "wait":
    child.wait()
"""

ATTEMPT = """\
import errno, os, subprocess, sys
def write(path):
    with open(path, "w") as file:
        file.write("written")
def in_child(path):
    code = "import sys; open(sys.argv[1], 'w')"
    subprocess.run([sys.executable, "-ISc", code, path], stderr=subprocess.DEVNULL)
for step in sys.argv[1:]:
    try:
        exec(step)
        print("ok", flush=True)
    except OSError as error:
        print(errno.errorcode[error.errno], flush=True)
"""

HOST = """\
import pickle, sys, time
sys.path[:0] = pickle.load(sys.stdin.buffer)
backend, launch = pickle.load(sys.stdin.buffer)
backend.probe()
tree = backend.spawn(launch, 1, (), None)
time.sleep(120)
"""
