// Preloaded into a compiler, this prints the stack of a crash for which the compiler prints none.
//
// A stripped GCC leaves out all frames that lack debug information. Clang dies in its own handler if the stack is
// damaged. So the first fault comes here, and then goes to the handler that the compiler has asked for.
//
// It also keeps GCC from unpacking the debug information of libc for its own backtrace. Where that is installed, it takes
// longer than compiling a small file, and gives only frames that say nothing about the crash.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

enum { MAX_FRAMES = 256, GCC_INTERNAL_ERROR_STATUS = 4 };

static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
static struct sigaction compilers_handlers[NSIG];
static volatile sig_atomic_t is_intercepted[NSIG], is_unwinding, has_traced;
static int is_gcc;
static sigjmp_buf unwinding_failed;
static char handler_stack[1 << 17];

struct walk {
  // The frames up to this address are the handler's own. It is 0 once they are past.
  uintptr_t skip_until;
  int frames;
};

static int real_sigaction(int number, const struct sigaction *action, struct sigaction *old) {
  static int (*real)(int, const struct sigaction *, struct sigaction *);
  if (!real)
    real = dlsym(RTLD_NEXT, "sigaction");
  return real(number, action, old);
}

static const char *file_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

// Returns 0 for an address that lies in no module.
static int print_frame(uintptr_t address) {
  Dl_info found;
  if (!dladdr((void *)address, &found))
    return 0;
  char line[512];
  int length = snprintf(line, sizeof line, "modshrink-frame %.200s (%.200s+0x%zx)\n",
                        found.dli_sname ? found.dli_sname : "", file_name(found.dli_fname),
                        (size_t)(address - (uintptr_t)found.dli_fbase));
  return write(STDERR_FILENO, line, length) == length;
}

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *state) {
  struct walk *walk = state;
  uintptr_t address = _Unwind_GetIP(context);
  if (walk->skip_until) {
    if (address == walk->skip_until)
      walk->skip_until = 0;
    return _URC_NO_REASON;
  }
  // After a call that never returns, the return address may lie in the next function.
  return ++walk->frames < MAX_FRAMES && print_frame(address - 1) ? _URC_NO_REASON : _URC_END_OF_STACK;
}

// `fault` is the address of the instruction that has faulted, or 0.
static void trace(uintptr_t fault) {
  if (has_traced)
    return;
  has_traced = 1;
  if (fault && !print_frame(fault))
    return;
  struct walk walk = {fault, 0};
  is_unwinding = 1;
  if (!sigsetjmp(unwinding_failed, 1))
    _Unwind_Backtrace(visit, &walk);
  is_unwinding = 0;
}

static void on_fault(int number, siginfo_t *info, void *context) {
  if (is_unwinding)
    siglongjmp(unwinding_failed, 1);
#if defined(__x86_64__)
  trace(((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP]);
#elif defined(__aarch64__)
  trace(((ucontext_t *)context)->uc_mcontext.pc);
#else
  (void)context;
#endif
  for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
    is_intercepted[faults[i]] = 0;
    real_sigaction(faults[i], &compilers_handlers[faults[i]], NULL);
  }
  // A fault repeats once this returns. A signal that was sent does not.
  if (info->si_code <= 0)
    raise(number);
}

#ifdef __GLIBC__
static void on_ending(int status, void *unused) {
  (void)unused;
  if (status == GCC_INTERNAL_ERROR_STATUS)
    trace(0);
}
#endif

int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
  if (number <= 0 || number >= NSIG || !is_intercepted[number])
    return real_sigaction(number, action, old);
  struct sigaction previous = compilers_handlers[number];
  if (action)
    compilers_handlers[number] = *action;
  if (old)
    *old = previous;
  return 0;
}

sighandler_t signal(int number, sighandler_t handler) {
  struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART}, old;
  return sigaction(number, &action, &old) ? SIG_ERR : old.sa_handler;
}

static int starts_with(const char *text, const char *start) { return !strncmp(text, start, strlen(start)); }

static int open_unless_libc(const char *function, const char *path, int flags, va_list rest) {
  const char *name = is_gcc ? file_name(path) : "";
  if (starts_with(name, "libc.so.") || starts_with(name, "libm.so.") || starts_with(name, "ld-linux")) {
    errno = ENOENT;
    return -1;
  }
  int (*real)(const char *, int, ...) = dlsym(RTLD_NEXT, function);
  return real(path, flags, flags & (O_CREAT | __O_TMPFILE) ? va_arg(rest, unsigned) : 0);
}

#define DEFINE_OPEN(function)                                                                                          \
  int function(const char *path, int flags, ...) {                                                                     \
    va_list rest;                                                                                                      \
    va_start(rest, flags);                                                                                             \
    int result = open_unless_libc(#function, path, flags, rest);                                                       \
    va_end(rest);                                                                                                      \
    return result;                                                                                                     \
  }
DEFINE_OPEN(open)
DEFINE_OPEN(open64)

// Make, shells and the programs that the build runs load this too, and are left alone.
__attribute__((constructor)) static void start(void) {
  char path[4096] = "";
  if (readlink("/proc/self/exe", path, sizeof path - 1) < 0)
    return;
  const char *name = file_name(path);
  if (strncmp(name, "cc1", 3) && strncmp(name, "lto1", 4) && !strstr(name, "clang"))
    return;
  is_gcc = !strstr(name, "clang");
  if (getenv("MODSHRINK_NO_FRAMES"))
    return;
  sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, NULL);
  struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
  for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
    is_intercepted[faults[i]] = !real_sigaction(faults[i], &action, &compilers_handlers[faults[i]]);
#ifdef __GLIBC__
  on_exit(on_ending, NULL);
#endif
}
