// SPDX-License-Identifier: GPL-2.0-only
#include "confine.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "process.h"

#if defined(__aarch64__)
#define OWN_ARCH AUDIT_ARCH_AARCH64
#elif defined(__x86_64__)
#define OWN_ARCH AUDIT_ARCH_X86_64
#elif defined(__riscv) && __riscv_xlen == 64
#define OWN_ARCH AUDIT_ARCH_RISCV64
#else
#error "list this architecture's system calls"
#endif

/* Landlock's rights up to its second version, without which no file can change directories. */
#define LANDLOCK_VERSION 2
#define ALL_RIGHTS	 ((1 << 14) - 1)
#define READ_RIGHTS	 (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)
#define UNUSED_RIGHTS \
	(LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK)

/* With each that a C library may choose for a function. */
static const struct {
	unsigned int number, need;
} system_calls[] = {
	{ SYS_read, 0 },
	{ SYS_readv, 0 },
	{ SYS_write, 0 },
	{ SYS_ppoll, 0 },
#ifdef SYS_poll
	{ SYS_poll, 0 },
#endif
	{ SYS_restart_syscall, 0 },
	{ SYS_rt_sigreturn, 0 },
	{ SYS_sigaltstack, 0 }, /* for the sanitizers */
	{ SYS_exit_group, 0 },
	{ SYS_getrandom, NEEDS_RANDOM },
	{ SYS_ioctl, NEEDS_IOCTL },
	{ SYS_pread64, NEEDS_FILE },
	{ SYS_preadv, NEEDS_FILE },
	{ SYS_pwrite64, NEEDS_FILE },
	{ SYS_pwritev, NEEDS_FILE },
	{ SYS_pwritev2, NEEDS_FILE },
	{ SYS_lseek, NEEDS_FILE },
	{ SYS_fdatasync, NEEDS_FILE },
	{ SYS_fsync, NEEDS_FILE },
	{ SYS_close, NEEDS_DIRECTORY },
	{ SYS_dup, NEEDS_DIRECTORY },
	{ SYS_fchmodat, NEEDS_DIRECTORY },
	{ SYS_fchownat, NEEDS_DIRECTORY },
	{ SYS_fstat, NEEDS_DIRECTORY },
	{ SYS_fstatfs, NEEDS_DIRECTORY },
	{ SYS_ftruncate, NEEDS_DIRECTORY },
	{ SYS_getdents64, NEEDS_DIRECTORY },
	{ SYS_linkat, NEEDS_DIRECTORY },
	{ SYS_mkdirat, NEEDS_DIRECTORY },
	{ SYS_mknodat, NEEDS_DIRECTORY },
	{ SYS_newfstatat, NEEDS_DIRECTORY },
	{ SYS_openat, NEEDS_DIRECTORY },
	{ SYS_openat2, NEEDS_DIRECTORY },
	{ SYS_readlinkat, NEEDS_DIRECTORY },
#ifdef SYS_renameat
	{ SYS_renameat, NEEDS_DIRECTORY },
#endif
	{ SYS_renameat2, NEEDS_DIRECTORY },
	{ SYS_statx, NEEDS_DIRECTORY },
	{ SYS_symlinkat, NEEDS_DIRECTORY },
	{ SYS_unlinkat, NEEDS_DIRECTORY },
	{ SYS_utimensat, NEEDS_DIRECTORY },
};

static void keep_capabilities(uint32_t wanted)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct old[2] = {}, new[2] = {};

	if (syscall(SYS_capget, &header, old))
		fail("cannot read its capabilities: %s", strerror(errno));
	new[0].effective = new[0].permitted = old[0].effective & wanted;
	if (syscall(SYS_capset, &header, new))
		fail("cannot drop its capabilities: %s", strerror(errno));
}

static void keep_below(int directory_fd, uint64_t rights)
{
	struct landlock_ruleset_attr handled = { .handled_access_fs = ALL_RIGHTS };
	struct landlock_path_beneath_attr rule = { rights, directory_fd };
	int rules;

	if (syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION) <
	    LANDLOCK_VERSION)
		return;
	rules = syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);
	if (rules < 0 ||
	    syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) ||
	    syscall(SYS_landlock_restrict_self, rules, 0))
		fail("cannot confine itself to the share: %s", strerror(errno));
	close(rules);
}

#define LOAD(field)          \
	(struct sock_filter) \
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define IF_EQUAL(value, skip_if_so, skip_if_not) \
	(struct sock_filter) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, skip_if_so, skip_if_not)
#define RETURN(action) (struct sock_filter) BPF_STMT(BPF_RET | BPF_K, action)

/* It looks at no argument, so the kernel keeps each verdict and need not run it. */
static void keep_system_calls(unsigned int needs)
{
	struct sock_filter filter[2 * ARRAY_SIZE(system_calls) + 5], *next = filter;
	struct sock_fprog program = { .filter = filter };

	*next++ = LOAD(arch);
	*next++ = IF_EQUAL(OWN_ARCH, 1, 0);
	*next++ = RETURN(SECCOMP_RET_KILL_PROCESS);
	*next++ = LOAD(nr);
	for (size_t n = 0; n < ARRAY_SIZE(system_calls); n++)
		if (!(system_calls[n].need & ~needs)) {
			*next++ = IF_EQUAL(system_calls[n].number, 0, 1);
			*next++ = RETURN(SECCOMP_RET_ALLOW);
		}
	/* A C library that tries a newer call then falls back on the older. */
	*next++ = RETURN(SECCOMP_RET_ERRNO | ENOSYS);
	program.len = next - filter;
	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) && errno != EINVAL)
		fail("cannot limit its system calls: %s", strerror(errno));
}

void confine(unsigned int needs, int directory_fd, bool is_read_only, pid_t parent)
{
	/* Without CAP_FSETID, writing to a set-user-ID file clears that bit. */
	uint32_t as_root = is_read_only ? 1 << CAP_DAC_READ_SEARCH
					: 1 << CAP_DAC_OVERRIDE | 1 << CAP_CHOWN | 1 << CAP_FOWNER;

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		fail("cannot give up privileges: %s", strerror(errno));
	keep_capabilities(needs & NEEDS_DIRECTORY ? as_root : 0);
	if (needs & NEEDS_DIRECTORY)
		keep_below(directory_fd, is_read_only ? READ_RIGHTS : ALL_RIGHTS & ~UNUSED_RIGHTS);
	die_with(parent);
	keep_system_calls(needs);
}
