"""The seccomp allow-list: enough to compute, import, use files and run threads."""

import errno
import fcntl
import mmap
import os
import socket
from contextlib import suppress
from typing import Any

import pyseccomp as seccomp

_CLONE_THREAD = 0x10000
_FIONBIO = 0x5421  # For `setblocking` on a pair of sockets.
# By purpose. A name that this architecture lacks, such as `stat` on aarch64, adds no rule.
_ALLOWED = {
    "use open files": "read write readv writev pread64 pwrite64 close lseek dup dup2 dup3 "
    "ftruncate fsync fdatasync msync sendfile copy_file_range",
    "change folders, where Landlock lets it": "mkdir mkdirat rmdir unlink unlinkat rename "
    "renameat renameat2 chdir fchdir umask",
    "talk to its own threads": "pipe pipe2 sendto recvfrom",
    "look at paths": "getdents64 getcwd fstat newfstatat statx stat lstat readlink "
    "readlinkat access faccessat faccessat2",
    "manage memory": "brk munmap mremap mprotect madvise",
    "run threads": "futex set_robust_list set_tid_address rseq sched_yield sched_getaffinity",
    "handle signals": "rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall",
    "set timers": "setitimer getitimer alarm",
    "read clocks": "clock_gettime clock_getres gettimeofday time times getrusage",
    "wait": "nanosleep clock_nanosleep select pselect6 poll ppoll pause rt_sigsuspend",
    "ask who it is": "getpid gettid getppid getuid geteuid getgid getegid",
    "ask the machine": "getrandom getrlimit uname sysinfo",
    "end": "exit exit_group",
}
# Landlock does not cover these, so they are safe only where every other mount is read-only.
_MODES_AND_TIMES = "chmod fchmod fchmodat fchmodat2 utime utimes futimesat utimensat"
_ATTRIBUTES = "listxattr llistxattr flistxattr getxattr lgetxattr fgetxattr"


def allow_list(has_mounts: bool) -> Any:
    ignore = seccomp.ERRNO(0)  # The call succeeds, and does nothing.
    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))

    with suppress(OSError):  # From libseccomp 2.5. The kernel loads a tree faster than a list.
        rules.set_attr(seccomp.Attr.CTL_OPTIMIZE, 2)

    def add(name: str, *conditions: object, action: int = seccomp.ALLOW) -> None:
        number = seccomp.resolve_syscall(seccomp.Arch.NATIVE, name)
        if number >= 0:
            rules.add_rule(action, number, *conditions)

    def bits(argument: int, mask: int, value: int) -> object:
        return seccomp.Arg(argument, seccomp.MASKED_EQ, mask, value)

    for name in " ".join(_ALLOWED.values()).split():
        add(name)
    # Before its third version, Landlock let O_RDONLY | O_TRUNC empty a readable file.
    for name, flags in (("open", 1), ("openat", 2)):
        add(name, bits(flags, os.O_TRUNC, 0))
        add(name, bits(flags, os.O_ACCMODE, os.O_WRONLY))
        add(name, bits(flags, os.O_ACCMODE, os.O_RDWR))
    for name in _MODES_AND_TIMES.split():
        add(name, action=seccomp.ALLOW if has_mounts else ignore)
    for name in _ATTRIBUTES.split():
        add(name, action=seccomp.ERRNO(errno.ENOTSUP))
    add("mmap", bits(3, mmap.MAP_SHARED, 0))  # Shared memory would outlive its mapping's limit.
    add("mmap", bits(3, mmap.MAP_SHARED | mmap.MAP_ANONYMOUS, mmap.MAP_SHARED))  # Of a file.
    stream = bits(1, 0xF, socket.SOCK_STREAM)  # It can reach nothing but its twin.
    add("socketpair", seccomp.Arg(0, seccomp.EQ, socket.AF_UNIX), stream)
    add("clone", bits(0, _CLONE_THREAD, _CLONE_THREAD))
    add("clone3", action=seccomp.ERRNO(errno.ENOSYS))  # Its flags are hidden; libc then uses clone.
    add("ioctl", seccomp.Arg(1, seccomp.EQ, _FIONBIO))
    add("ioctl", seccomp.Arg(1, seccomp.NE, _FIONBIO), action=seccomp.ERRNO(errno.ENOTTY))
    add("prlimit64", seccomp.Arg(0, seccomp.EQ, 0), seccomp.Arg(2, seccomp.EQ, 0))
    for command in ("GETFD", "SETFD", "GETFL", "DUPFD_CLOEXEC", "GETLK"):
        add("fcntl", seccomp.Arg(1, seccomp.EQ, getattr(fcntl, f"F_{command}")))
    # A lock would reach any file that it can read, and it has no other process to keep out.
    add("flock", action=ignore)
    for command in ("SETLK", "SETLKW"):
        add("fcntl", seccomp.Arg(1, seccomp.EQ, getattr(fcntl, f"F_{command}")), action=ignore)
    return rules
