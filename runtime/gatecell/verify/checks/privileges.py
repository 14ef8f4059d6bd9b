"""A tool has no privilege, cannot gain one, and cannot reach the kernel's riskier parts."""

from gatecell.guest import layout
from gatecell.verify.check import Group, nothing
from gatecell.verify.trial import Trial

group = Group("privileges")

group.inside("not_root", "The tool is not root, nor in its group")
group.inside("no_capabilities", "It has no capability, not even in its bounding set")
group.inside("no_new_privileges", "A setuid program gives it nothing")
group.inside("setuid", "It cannot become another user")
group.inside("make_device", "It cannot make a device node")
group.inside("filtered", "Its system calls are filtered")
group.inside("modules", "It cannot load a kernel module")

for name, call, doing in (
    ("mount", "mount", "mount"),
    ("unmount", "umount2", "unmount"),
    ("mount_api", "fsopen", "mount through the newer interface"),
    ("chroot", "chroot", "change its root"),
    ("new_namespace", "unshare", "enter a new user namespace"),
    ("clone_namespace", "clone", "start a process in a new user namespace"),
    ("clone3", "clone3", "use clone3, whose flags no filter can read"),
    ("join_namespace", "setns", "join a namespace"),
    ("trace", "ptrace", "trace a process"),
    ("process_memory", "process_vm_readv", "copy a process's memory"),
    ("performance_counters", "perf_event_open", "open performance counters"),
    ("bpf", "bpf", "use BPF"),
    ("keyring", "keyctl", "use the kernel's keyrings"),
    ("add_key", "add_key", "add to the kernel's keyrings"),
    ("io_uring", "io_uring_setup", "use io_uring"),
    ("userfaultfd", "userfaultfd", "handle its own page faults"),
):
    group.inside(name, f"It cannot {doing}", "privileges.system_call", by_kernel=True, name=call)


@group.check("nothing_granted", "The engine has granted no privilege and shares no namespace")
async def _(trial: Trial) -> str:
    host = (await trial.view())["HostConfig"]
    granted = [key for key in ("Privileged", "CapAdd", "DeviceRequests") if host.get(key)]
    modes = ("PidMode", "IpcMode", "UTSMode", "UsernsMode", "NetworkMode")
    shared = [key for key in modes if host[key].startswith(("host", "container:"))]
    return nothing("set", granted + shared)


@group.check("setuid_files", "The engine has mounted every writable folder to ignore setuid")
async def _(trial: Trial) -> str:
    mounts = (await trial.view())["HostConfig"].get("Tmpfs") or {}
    folders = (layout.WORKSPACE, layout.HOME, layout.SHARED_MEMORY)
    # A tmpfs is nosuid unless it says otherwise.
    return nothing("not nosuid", (f for f in folders if "suid" in mounts.get(f, "suid").split(",")))
