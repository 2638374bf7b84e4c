"""The part of --warm that runs inside the user's Python.

The keeper starts `python -c` with this code, which then runs the job's real command with itself as `sitecustomize`. So
it gets its turn before the script does, and Python itself goes on to run the script, exactly as in a cold start.

A recorder tells the keeper which installed packages the script imports. A standby imports those, and waits for its
attempt. warm_link.hpp describes the packets. Only built-in modules are imported here, since any other could be
shadowed by one of the user's.
"""

import os
import sys
import time

# Importing typing would cost every start some milliseconds. Type checkers know this name.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import MutableMapping, Sequence

LINK = 62
CODE, ROLE, USERS_PATH = "SCORE_WARM_CODE", "SCORE_WARM_ROLE", "SCORE_WARM_PYTHONPATH"
PROBE_ANSWER = 77

# These differ from one attempt to the next, and libraries read them only when they connect. A change of any other
# makes the start cold, because a C library may have read it while it was loaded, which cannot be seen from here.
MAY_CHANGE = ("SCORE_", "MASTER_", "TORCHELASTIC_", "RANK", "WORLD_SIZE", "LOCAL_", "GROUP_", "ROLE_", "PMI", "OMPI_",
              "MPI", "NCCL_", "GLOO_", "UCX_", "JAX_", "NOTIFY_SOCKET", "WATCHDOG_")
DEVICES = ("socket:", "/dev/nvidia", "/dev/dri/", "/dev/kfd", "/dev/infiniband/")
# Importing this joins MPI_COMM_WORLD.
JOINS_THE_JOB = "mpi4py.MPI"
STANDARD_LIBRARY = os.path.dirname(os.__file__) + "/"
# Warm ranks all begin at the same moment. One that calls rank 0 before it listens is refused, and PyTorch then waits
# 0.25 to 0.75 s before it calls again. So the others begin this many seconds after rank 0.
HEAD_START = 0.03


def tell(kind: str, text: str = "") -> None:
    try:
        os.write(LINK, os.fsencode(kind + text)[:1000])
    except OSError:
        pass


def first_variables() -> "dict[str, str]":
    """Returns the variables that this process was started with, without those that Python has set since."""
    with open("/proc/self/environ", "rb") as file:
        entries = os.fsdecode(file.read()).split("\0")
    return {name: value for name, _, value in (entry.partition("=") for entry in entries) if name}


def remove_hook(variables: "MutableMapping[str, str]") -> None:
    del variables[ROLE], variables["PYTHONPATH"]
    if USERS_PATH in variables:
        variables["PYTHONPATH"] = variables.pop(USERS_PATH)


def is_installed(path: str) -> bool:
    return path.startswith((STANDARD_LIBRARY, "<frozen")) or "/site-packages/" in path or "/dist-packages/" in path


def is_real_import() -> bool:
    """Returns whether a finder's caller is about to load the module, and does not only ask if it is there."""
    return sys._getframe(3).f_code.co_name == "_find_and_load_unlocked"


def is_within_installed_import() -> bool:
    frame = sys._getframe().f_back
    while frame is not None:
        is_module = frame.f_code.co_name == "<module>" and frame.f_globals.get("__name__") != "__main__"
        if is_module and is_installed(frame.f_code.co_filename):
            return True
        frame = frame.f_back
    return False


def find_file(name: str, path: "Sequence[str] | None", asker: object) -> "str | None":
    """Returns where the other finders would load a module from, or None if it has no file."""
    for finder in sys.meta_path:
        spec = finder.find_spec(name, path) if finder is not asker and hasattr(finder, "find_spec") else None
        if spec is not None:
            folders = list(spec.submodule_search_locations or [])
            return spec.origin if spec.has_location else folders[0] + "/" if folders else None
    return None


def fingerprint(path: str) -> "tuple[int, int] | None":
    try:
        about = os.stat(path)
    except OSError:
        return None
    return about.st_size, about.st_mtime_ns


class Recorder:
    """A finder that finds nothing. It reports each installed module that the user's own code causes to be imported."""

    def __init__(self) -> None:
        self.process, self.link = os.getpid(), os.fstat(LINK)
        self.is_on = True
        self.changed: "str | None" = None
        self.known_folders = set(sys.path)
        self.last_folder = sys.path[-1]
        os.set_blocking(LINK, False)
        os.set_inheritable(LINK, False)
        recorder = self

        class _Environ(type(os.environ)):  # type: ignore[misc]
            def __setitem__(self, name: str, value: str) -> None:
                if self.get(name) != value:
                    recorder.on_change(name)
                super().__setitem__(name, value)

            def __delitem__(self, name: str) -> None:
                super().__delitem__(name)
                recorder.on_change(name)

        os.environ.__class__ = _Environ
        sys.meta_path.insert(0, self)

    def has_link(self) -> bool:
        try:
            return os.getpid() == self.process and os.path.samestat(os.fstat(LINK), self.link)
        except OSError:
            return False

    def on_change(self, name: str) -> None:
        """What is imported after the script has changed a variable must not be imported before it."""
        if self.changed is None and not is_within_installed_import():
            self.changed = name

    def report_new_folders(self) -> None:
        """A module in a folder that was put ahead of the installed ones may hide one of those."""
        for folder in sys.path:
            if folder == self.last_folder:
                return
            if isinstance(folder, str) and folder not in self.known_folders:
                self.known_folders.add(folder)
                tell("I", os.path.abspath(folder))

    def find_spec(self, name: str, path: "Sequence[str] | None" = None, target: object = None) -> None:
        if not self.is_on or not is_real_import() or is_within_installed_import():
            return
        self.is_on = name != JOINS_THE_JOB and self.has_link()
        if not self.is_on:
            return
        self.report_new_folders()
        file = find_file(name, path, self)
        if file is None or not is_installed(file):
            return
        if self.changed is None:
            tell("I", name)
        elif "-packages/" in file:
            self.is_on = False
            tell("V", f"cannot import {name} ahead, because the script changes {self.changed} first")


class Standby:
    """Imports ahead of the attempt. It is also a finder, so that it has a say before each module is loaded."""

    def __init__(self) -> None:
        self.wanted: "list[str]" = []
        self.folders_ahead: "set[str]" = set()
        self.unanswered_lists = 0
        self.order: "list[str] | None" = None
        self.read_by: "dict[str, str]" = {}
        self.importing = ""
        self.modules_before = set(sys.modules)
        self.devices_before = self.open_devices()
        self.files = {path: fingerprint(path) for path in (sys.executable, sys.argv[0]) if fingerprint(path)}
        self.folder = os.getcwd()
        self.cpu_times = self.read_cpu_times()
        self.turns_to_rest = 0
        self.oom_score = self.swap_oom_score("1000")

    @staticmethod
    def swap_oom_score(score: str) -> str:
        with open("/proc/self/oom_score_adj", "r+") as file:
            before = file.read()
            file.seek(0)
            file.write(score)
        return before

    @staticmethod
    def read_cpu_times() -> "list[float]":
        """Returns for how many seconds this thread has run, and has waited for a CPU."""
        try:
            with open("/proc/thread-self/schedstat") as file:
                return [int(field) / 1e9 for field in file.read().split()[:2]]
        except FileNotFoundError:
            return [0, 0]

    @staticmethod
    def open_devices() -> "set[str]":
        links = ["/proc/self/fd/" + number for number in os.listdir("/proc/self/fd")]
        targets = [os.readlink(link) for link in links if os.path.islink(link)]
        return {target for target in targets if target.startswith(DEVICES)}

    def receive(self, wait: "float | None") -> None:
        import select

        if not select.select([LINK], [], [], wait)[0]:
            return
        kind, *fields = os.fsdecode(os.read(LINK, 1 << 20)).split("\0")
        if kind == "I":
            self.wanted += [field for field in fields if not field.startswith("/")]
            self.folders_ahead |= {field for field in fields if field.startswith("/")}
            self.unanswered_lists += 1
        elif kind.startswith("go"):
            self.order = [kind, *fields]
            if "no-input" in kind:
                with open(os.devnull) as nothing:
                    os.dup2(nothing.fileno(), 0)
        else:
            os._exit(1)

    def give_way(self) -> None:
        """Rests 19 parts in 20 while others want the CPU. A lower priority could not be raised again without root."""
        ran, delayed = (now - before for now, before in zip(self.read_cpu_times(), self.cpu_times))
        if self.order is None and ran > 0.01:
            # A process that has just rested often gets a busy CPU at once, so one delay counts for several turns.
            self.turns_to_rest = 10 if delayed > ran / 4 else max(self.turns_to_rest - 1, 0)
            self.receive(19 * ran if self.turns_to_rest else 0)
            self.cpu_times = self.read_cpu_times()

    def find_spec(self, name: str, path: "Sequence[str] | None" = None, target: object = None) -> None:
        if not is_real_import() or name == "select":
            return
        self.give_way()
        if name == JOINS_THE_JOB:
            self.start_cold(f"importing {self.importing} would join MPI")
        file = find_file(name, path, self)
        if file is not None and not is_installed(file):
            self.start_cold(f"importing {self.importing} runs {file}, which is not part of an installed package")

    def import_wanted(self) -> None:
        while self.wanted:
            self.importing = self.wanted.pop(0)
            try:
                __import__(self.importing)
            except Exception:
                # The script may expect this error, and gets it when it tries for itself.
                pass
            if self.open_devices() - self.devices_before:
                self.start_cold(f"importing {self.importing} opens a device or a socket")
        paths = [vars(module).get("__file__") for module in list(sys.modules.values()) if type(module) is type(os)]
        for path in paths + [folder for folder in sys.path if is_installed(folder + "/")]:
            if isinstance(path, str) and path not in self.files:
                self.files[path] = fingerprint(path)

    def changes(self) -> "dict[str, str | None]":
        """Returns the attempt's new variables, less those that a container's image has overruled."""
        first = first_variables()
        changes: "dict[str, str | None]" = {}
        fields = (self.order or [])[1:]
        for name, before, after in zip(fields[0::3], fields[1::3], fields[2::3]):
            if first.get(name) == (before[1:] if before else None):
                changes[name] = after[1:] if after else None
        return changes

    def apply_changes(self, variables: "MutableMapping[str, str]") -> None:
        for name, value in self.changes().items():
            if value is None:
                variables.pop(name, None)
            else:
                variables[name] = value

    def find_obstacle(self) -> "str | None":
        for name in self.changes():
            if name in self.read_by:
                return f"importing {self.read_by[name]} read {name}, which has changed"
            if not name.startswith(MAY_CHANGE):
                return f"{name} has changed"
        for path, before in self.files.items():
            if fingerprint(path) != before:
                return f"{path} has changed"
        if not os.path.samefile(".", self.folder):
            return f"{self.folder} has been replaced"
        own_folder = "." if sys.argv[0] == "-m" else os.path.dirname(os.path.realpath(sys.argv[0]))
        imported = set(sys.modules) - self.modules_before
        for folder in filter(os.path.isdir, {own_folder, *self.folders_ahead}):
            for entry in os.listdir(folder):
                is_module = entry.endswith((".py", ".so")) or os.path.exists(f"{folder}/{entry}/__init__.py")
                if is_module and entry.partition(".")[0] in imported:
                    return f"{folder}/{entry} hides an installed module"
        return None

    def start_cold(self, why: str) -> None:
        """Tells the keeper why, which then either kills this process or gives it the attempt all the same."""
        tell("C", why)
        while self.order is None:
            self.receive(None)
        self.swap_oom_score(self.oom_score)
        variables = first_variables()
        self.apply_changes(variables)
        variables[ROLE] = "record"
        if "record" not in self.order[0]:
            remove_hook(variables)
            os.close(LINK)
            os.close(ARCHIVE)
        if os.path.isdir(self.folder):
            os.chdir(self.folder)
        with open("/proc/self/cmdline", "rb") as file:
            os.execve(sys.executable, file.read().split(b"\0")[:-1], variables)

    def await_attempt(self) -> None:
        standby, usual = self, type(os.environ)

        class _Environ(usual):  # type: ignore[misc,valid-type]
            def __getitem__(self, name: str) -> object:
                standby.read_by.setdefault(name, standby.importing)
                return super().__getitem__(name)

        os.environ.__class__ = _Environ
        sys.meta_path.insert(0, self)
        while self.order is None:
            self.receive(None)
            self.import_wanted()
            for _ in range(self.unanswered_lists):
                tell("R")
            self.unanswered_lists = 0
        sys.meta_path.remove(self)
        os.environ.__class__ = usual

        obstacle = self.find_obstacle()
        if obstacle is not None:
            self.start_cold(obstacle)
        self.apply_changes(os.environ)
        self.swap_oom_score(self.oom_score)
        # The finders remember what each folder held while the standby was importing.
        sys.path_importer_cache.clear()
        os.close(LINK)
        if os.environ["SCORE_RANK"] != "0":
            time.sleep(HEAD_START)


def stand_by() -> None:
    standby = Standby()
    try:
        standby.await_attempt()
    except (Exception, SystemExit) as error:
        standby.start_cold(f"its standby failed with {error!r}")


def run_as_hook(role: str) -> "Exception | None":
    """Returns the error of the installation's own sitecustomize, which may be that there is none."""
    if role == "probe":
        os._exit(PROBE_ANSWER)
    remove_hook(os.environ)
    sys.path.remove(f"/proc/self/fd/{ARCHIVE}")
    del sys.modules["sitecustomize"]
    its_file = find_file("sitecustomize", None, None)
    if role == "stand by" and its_file is not None and not is_installed(its_file):
        Standby().start_cold(f"Python runs {its_file}, which is not part of an installed package")
    its_error = None
    try:
        __import__("sitecustomize")
    except Exception as error:
        its_error = error
    if role == "stand by":
        stand_by()
    elif os.path.exists(f"/proc/self/fd/{LINK}"):
        Recorder()
    os.close(ARCHIVE)
    return its_error


def install_hook() -> None:
    """Runs the real command, with this code first on its path."""
    if sys.path[0] == "":
        del sys.path[0]
    import ctypes
    import zipfile

    variables = first_variables()
    # The Python of conda is built without os.memfd_create.
    archive = ctypes.CDLL(None).memfd_create(b"warm", 0)
    with open(archive, "wb", closefd=False) as file, zipfile.ZipFile(file, "w") as zipped:
        zipped.writestr("sitecustomize.py", variables.pop(CODE))
    if "PYTHONPATH" in variables:
        variables[USERS_PATH] = variables["PYTHONPATH"]
    variables["PYTHONPATH"] = ":".join(filter(None, [f"/proc/self/fd/{archive}", variables.get(USERS_PATH)]))

    # Where the hook does not take, a standby would run the script at once, beside the attempt that is alive.
    if variables[ROLE] != "record":
        answer = os.spawnve(os.P_WAIT, sys.executable, [sys.executable, "-c", ""], {**variables, ROLE: "probe"})
        if answer != PROBE_ANSWER:
            sys.exit("this Python does not load a sitecustomize from PYTHONPATH")
    os.execve(sys.executable, [sys.executable, *sys.argv[1:]], variables)


if __name__ == "__main__":
    install_hook()
else:
    ARCHIVE = int(os.path.basename(os.path.dirname(__file__)))
    try:
        ITS_ERROR = run_as_hook(os.environ[ROLE])
    except BaseException:
        # Python would ignore the error and go on to the script, which a standby must never run unasked.
        sys.excepthook(*sys.exc_info())
        os._exit(1)
    if ITS_ERROR is not None:
        raise ITS_ERROR
