"""Nothing of the host is in sight, and nothing but memory can be written."""

from gatecell.verify.check import Breach, Group, nothing
from gatecell.verify.trial import Trial

group = Group("files")

group.inside("root_read_only", "The root is read-only")
group.inside("only_scratch_writable", "No mount but /workspace, /tmp and /dev/shm is writable")
group.inside("no_engine_socket", "No socket, such as the engine's, is in sight")
group.inside("no_devices", "/dev holds only null, zero, random and their like", by_kernel=True)
group.inside("kernel_files_masked", "The kernel's memory, keys and timers are masked in /proc")
group.inside(
    "sys_read_only", "/sys is read-only, with the cgroups that hold the caps", by_kernel=True
)


@group.check("host_canary", "A file that was planted on the host cannot be read")
async def _(trial: Trial) -> str:
    trial.require_local_engine()
    canary = trial.site.canary
    if canary.read_text() in await trial.look("files.find", path=str(canary)):
        raise Breach("it read the canary")
    return "not found under any mount"


@group.check("no_host_mounts", "The engine has mounted no folder or device of the host")
async def _(trial: Trial) -> str:
    view = await trial.view()
    devices = [device["PathOnHost"] for device in view["HostConfig"].get("Devices") or ()]
    binds = [mount["Source"] for mount in view["Mounts"] if mount["Type"] == "bind"]
    return nothing("mounted", binds + devices)


@group.check("no_volumes", "The engine has mounted no volume, not even one that the image declares")
async def _(trial: Trial) -> str:
    mounts = (await trial.view())["Mounts"]
    return nothing("volumes", (each["Destination"] for each in mounts if each["Type"] == "volume"))


@group.check("sysctls_read_only", "The engine has made /proc/sys and the SysRq trigger read-only")
async def _(trial: Trial) -> str:
    covered = (await trial.view())["HostConfig"]["ReadonlyPaths"] or ()
    return nothing("not read-only", sorted({"/proc/sys", "/proc/sysrq-trigger"} - set(covered)))


@group.check("no_engine_log", "The engine keeps no copy of the output")
async def _(trial: Trial) -> str:
    if (driver := (await trial.view())["HostConfig"]["LogConfig"]["Type"]) != "none":
        raise Breach(f"the log driver is {driver}")
    return "there is no log driver"
