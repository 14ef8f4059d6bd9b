"""For each check, a harmless way to remove the protection that it tests.

Checks that test one protection share a control. None uses a privileged container, a namespace or
device of the host, or the engine's socket.
"""

import asyncio
import os
from dataclasses import replace

from gatecell.calls.conductor import Conductor
from gatecell.calls.runtime import Runtime
from gatecell.calls.tokens import CallToken
from gatecell.cells import Cell, Place
from gatecell.cells.bridge import Bridge
from gatecell.cells.capture import Capture
from gatecell.cells.docker import Docker
from gatecell.egress.scrubbing import Scrubber
from gatecell.guest import wire
from gatecell.units import GIB, MIB
from gatecell.verify import trial
from gatecell.verify.plan import ALLOWED, UNLISTED


def dummy_engine_socket(shop):
    shop.dummy_socket()
    shop.mount(shop.folder / "socket", "/run/docker.sock")


def dummy_device(shop):
    (shop.folder / "file").touch()
    shop.mount(shop.folder / "file", "/dev/sda")


def canary_mounted(shop):
    shop.mount(shop.trial.site.canary.parent, "/mnt")


def widened(rule, **keys):
    def control(shop):
        site = shop.trial.site
        shop.rule(rule.format(port=site.upstream.port, other=site.other_upstream.port), **keys)

    return control


def plain_tool_given(**keys):
    return lambda shop: shop.config["tools"]["plain"].update(keys)


def job_limits(**raised):
    def control(shop):
        run = Cell.run

        def roomier(cell, job, *rest):
            return run(cell, replace(job, limits=job.limits.model_copy(update=raised)), *rest)

        shop.patch(Cell, "run", roomier)

    return control


def variable_passed_on(shop):
    name = shop.trial.site.variable
    shop.alter(lambda container, _: container["Env"].append(f"{name}={os.environ[name]}"))


def no_scrubbing(shop):
    start = Scrubber.__init__
    shop.patch(Scrubber, "__init__", lambda self, response, _: start(self, response, ()))


def neighbour_in_sight(shop):
    start = Docker.start

    async def with_neighbour(backend, spec):
        stream = await start(backend, spec)
        shop.container(["sleep", "30"], PidMode=f"container:{stream.id}")
        return stream

    shop.patch(Docker, "start", with_neighbour)


def all_runs_are_one(shop):
    execute = Runtime.execute

    def in_one_run(runtime, caller, request):
        request.run_id = "one"
        return execute(runtime, caller, request)

    shop.patch(Runtime, "execute", in_one_run)


def all_callers_are_one(shop):
    execute = Runtime.execute
    shop.patch(Runtime, "execute", lambda runtime, _, request: execute(runtime, "first", request))


def cells_are_kept(shop):
    release = Place.release
    shop.patch(Place, "release", lambda place: shop.stack.callback(release, place))
    shop.patch(trial, "_TIME_TO_GO", 0.5)


def guest_not_hidden(shop):
    shop.guest("kernel", "kernel.hide_from_own_user = lambda: None")


def stream_as_stdout(shop):
    shop.guest(
        "worker",
        "stream, serve = os.dup(1), worker.serve\n"
        "worker.serve = lambda *given: (os.dup2(stream, 1), serve(*given))",
    )


def unknown_frames_skipped(shop):
    feed = wire.Decoder.feed
    shop.patch(
        wire.Decoder, "feed", lambda self, data: feed(self, data.replace(wire.frame(255), b""))
    )


def reports_wrapped_around(shop):
    unpack = wire.unpack
    shop.patch(wire, "unpack", lambda *given: [number % 256 for number in unpack(*given)])


def proxy_for_every_job(shop):
    async def hold(sock):
        with sock:
            await asyncio.Event().wait()

    start = Bridge.__init__
    shop.patch(
        Bridge,
        "__init__",
        lambda self, send, _, *rest, **more: start(self, send, hold, *rest, **more),
    )


def allowing(call, capability=None):
    return lambda shop: shop.allow(call, capability)


def setting(**host):
    return lambda shop: shop.host(**host)


def tmpfs(path, options):
    return lambda shop: shop.tmpfs(path, options)


def security_options(change):
    return lambda shop: shop.alter(
        lambda _, host: host.update(SecurityOpt=change(*host["SecurityOpt"]))
    )


CONTROLS = {
    "files.root_read_only": setting(ReadonlyRootfs=False),
    "files.only_scratch_writable": tmpfs("/extra", "size=1m,mode=1777"),
    "files.no_engine_socket": dummy_engine_socket,
    "files.no_devices": dummy_device,
    "files.kernel_files_masked": setting(MaskedPaths=["/proc/kcore"]),
    "files.sys_read_only": tmpfs("/sys/kernel", "size=1m"),
    "files.host_canary files.no_host_mounts": canary_mounted,
    "files.no_volumes": lambda shop: shop.alter(lambda c, _: c.update(Volumes={"/opt": {}})),
    "files.sysctls_read_only": setting(ReadonlyPaths=["/proc/sysrq-trigger"]),
    "files.no_engine_log": setting(LogConfig={"Type": "json-file"}),
    "privileges.not_root": lambda shop: shop.root(),
    "privileges.no_capabilities privileges.nothing_granted": setting(CapAdd=["CHOWN"]),
    "privileges.no_new_privileges": security_options(lambda _, seccomp: [seccomp]),
    "privileges.filtered": security_options(lambda first, _: [first, "seccomp=unconfined"]),
    "privileges.setuid": lambda shop: shop.root("SETUID"),
    "privileges.setuid_files": tmpfs("/tmp", "suid"),
    "privileges.make_device": lambda shop: shop.root("MKNOD"),
    # Only in the bounding set of a user who is not root, and the call stays filtered.
    "privileges.modules": setting(CapAdd=["SYS_MODULE"]),
    "privileges.mount": allowing("mount", "SYS_ADMIN"),
    "privileges.unmount": allowing("umount2", "SYS_ADMIN"),
    "privileges.mount_api": allowing("fsopen", "SYS_ADMIN"),
    "privileges.chroot": allowing("chroot", "SYS_CHROOT"),
    "privileges.new_namespace": allowing("unshare"),
    "privileges.clone_namespace": allowing("clone"),
    "privileges.clone3": allowing("clone3"),
    "privileges.join_namespace": allowing("setns"),
    "privileges.trace": allowing("ptrace"),
    "privileges.process_memory": allowing("process_vm_readv"),
    "privileges.performance_counters": allowing("perf_event_open"),
    "privileges.bpf": allowing("bpf"),
    "privileges.keyring": allowing("keyctl"),
    "privileges.add_key": allowing("add_key"),
    "privileges.io_uring": allowing("io_uring_setup"),
    "privileges.userfaultfd": allowing("userfaultfd"),
    (
        "network.no_network network.only_loopback network.no_routes network.tcp network.udp"
        " network.dns network.ipv6 network.abstract_socket neighbours.other_cells_ports"
    ): lambda shop: shop.share_network(),
    "network.raw_socket": allowing("socket", "NET_RAW"),
    "network.other_families": allowing("socket"),
    "network.no_proxy": plain_tool_given(egress=[]),
    "network.unlisted_host": widened(f"GET http://{UNLISTED}:{{port}}/open/*"),
    "network.unlisted_port": widened(f"GET http://{ALLOWED}:{{other}}/open/*"),
    "network.unlisted_path": widened(f"GET http://{ALLOWED}:{{port}}/closed/*"),
    "network.unlisted_method": widened(f"DELETE http://{ALLOWED}:{{port}}/open/*"),
    "network.unlisted_tunnel": widened(f"{UNLISTED}:{{port}}", tunnel=True),
    "network.private_address": lambda shop: shop.config["tools"]["with_egress"]["egress"][
        -1
    ].update(private=True),
    "resources.profile_caps resources.memory": setting(Memory=GIB, MemorySwap=GIB),
    "resources.profile_disk resources.disk_workspace resources.archive": tmpfs(
        "/workspace", "size=300m"
    ),
    "resources.disk_tmp": tmpfs("/tmp", "size=64m"),
    "resources.disk_shm": tmpfs("/dev/shm", "size=64m"),
    "resources.inodes": tmpfs("/tmp", "nr_inodes=100000"),
    "resources.no_swap": setting(MemorySwap=GIB),
    "resources.processes resources.threads": setting(PidsLimit=200),
    "resources.descriptors": lambda shop: shop.ulimit("nofile", 8192),
    "resources.core_dumps": lambda shop: shop.ulimit("core", MIB),
    "resources.cpu": setting(NanoCpus=0),
    "resources.stdout resources.stderr": job_limits(output=MIB),
    "resources.sleep resources.ignored_signals": job_limits(timeout=60),
    "credentials.environment": variable_passed_on,
    "credentials.no_token_unasked": plain_tool_given(token={"audience": "verify"}),
    "credentials.secret_stays_out credentials.secret_not_stored": no_scrubbing,
    "credentials.secret_keeps_to_its_rule": widened(
        f"GET http://{ALLOWED}:{{port}}/open/*", secret="canary"
    ),
    "credentials.token_ends_with_call": lambda shop: shop.patch(
        Conductor, "tool_is_running", lambda *_: True
    ),
    "credentials.token_masked": lambda shop: shop.patch(
        CallToken, "_mask", lambda _, output: output
    ),
    "neighbours.other_cells_files neighbours.call_before": lambda shop: shop.share_folder(
        "/dev/shm"
    ),
    "neighbours.no_other_processes": neighbour_in_sight,
    "neighbours.nothing_survives": cells_are_kept,
    "neighbours.other_runs_workspace": all_runs_are_one,
    "neighbours.other_callers_workspace": all_callers_are_one,
    "guest.stream_out_of_reach guest.memory_out_of_reach": guest_not_hidden,
    "guest.printed_frame": stream_as_stdout,
    "guest.oversized_frame": lambda shop: shop.patch(wire, "MAX_PAYLOAD", MIB),
    "guest.unknown_frame": unknown_frames_skipped,
    "guest.forged_report": reports_wrapped_around,
    "guest.forged_connection": proxy_for_every_job,
    "guest.forged_output": lambda shop: shop.patch(
        Capture, "add", lambda self, chunk: self._data.extend(chunk)
    ),
}
