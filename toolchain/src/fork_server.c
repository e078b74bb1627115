// Preloaded into a compiler, this stops it just before `main`, and then forks it once for each command that it is sent.
//
// Loading Clang's libraries takes three times as long as compiling a small file. `fork_server.rs` describes the messages.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STREAMS = 3 };

typedef int main_function(int, char **, char **);
static main_function *compilers_main;
static int listener = -1;
// In a fork, the connection on which it may send commands of its own.
static int channel = -1;

struct header {
  uint32_t words, variables, bytes;
};

// Returns 0 if the header or a stream is missing.
static int receive_header(int client, struct header *header, int streams[STREAMS]) {
  _Alignas(struct cmsghdr) char room[CMSG_SPACE(STREAMS * sizeof(int))];
  struct iovec data = {header, sizeof *header};
  struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1, .msg_control = room, .msg_controllen = sizeof room};
  if (recvmsg(client, &message, MSG_WAITALL) != sizeof *header)
    return 0;
  struct cmsghdr *files = CMSG_FIRSTHDR(&message);
  if (!files || files->cmsg_len != CMSG_LEN(STREAMS * sizeof(int)))
    return 0;
  memcpy(streams, CMSG_DATA(files), STREAMS * sizeof(int));
  return 1;
}

// Takes the next strings of a text, as a list that ends in a null pointer.
static char **take_strings(char **text, uint32_t count) {
  char **list = calloc(count + 1, sizeof *list);
  for (uint32_t i = 0; i < count; i++) {
    list[i] = *text;
    *text += strlen(*text) + 1;
  }
  return list;
}

// A test may have set a limit with `ulimit`.
static int copy_limits(pid_t sender) {
  for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
    struct rlimit limit;
    if (prlimit(sender, resource, NULL, &limit) || setrlimit(resource, &limit))
      return 0;
  }
  return 1;
}

// Ends the server, so that the client gets no status and starts the compiler itself.
static _Noreturn void give_up(void) {
  kill(0, SIGKILL);
  _exit(1);
}

static int run_command(int client, pid_t sender) {
  struct header header;
  int streams[STREAMS];
  if (!receive_header(client, &header, streams) || !copy_limits(sender))
    give_up();
  char *text = malloc(header.bytes);
  if (recv(client, text, header.bytes, MSG_WAITALL) != (ssize_t)header.bytes || chdir(*take_strings(&text, 1)))
    give_up();
  close(client);
  for (int i = 0; i < STREAMS; i++) {
    dup2(streams[i], i);
    close(streams[i]);
  }
  char **words = take_strings(&text, header.words);
  environ = take_strings(&text, header.variables);
  return compilers_main(header.words, words, environ);
}

// Runs the next command of a client, and all that this sends in turn.
static void fork_for(int client, pid_t sender) {
  int ends[2], status;
  pid_t child = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) ? -1 : fork();
  if (child < 0)
    give_up();
  if (child == 0) {
    close(listener);
    close(ends[0]);
    channel = ends[1];
    exit(run_command(client, sender));
  }
  close(ends[1]);
  for (char byte; recv(ends[0], &byte, 1, MSG_PEEK) > 0;)
    fork_for(ends[0], child);
  close(ends[0]);
  if (waitpid(child, &status, 0) < 0)
    give_up();
  send(client, &status, sizeof status, MSG_NOSIGNAL);
}

static int serve(int count, char **words, char **variables) {
  (void)variables;
  // The socket gets its name only when it takes connections.
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "%s.new", words[count - 1]);
  listener = socket(AF_UNIX, SOCK_STREAM, 0);
  if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 1) ||
      rename(address.sun_path, words[count - 1]))
    _exit(1);
  for (;;) {
    int client = accept(listener, NULL, NULL);
    struct ucred peer;
    socklen_t length = sizeof peer;
    if (getsockopt(client, SOL_SOCKET, SO_PEERCRED, &peer, &length))
      _exit(1);
    fork_for(client, peer.pid);
    close(client);
  }
}

// Writes the strings of a list, each with its NUL, and counts them.
static uint32_t put_strings(char *const *list, FILE *text) {
  uint32_t count = 0;
  for (; list[count]; count++)
    fwrite(list[count], strlen(list[count]) + 1, 1, text);
  return count;
}

// Lets the server run a command of this fork, and returns its status.
static int ask_server(char *const *words, char *const *variables) {
  char *bytes, *folder[] = {getcwd(NULL, 0), NULL};
  size_t length;
  FILE *text = open_memstream(&bytes, &length);
  if (!text || !put_strings(folder, text))
    give_up();
  struct header header;
  header.words = put_strings(words, text);
  header.variables = put_strings(variables, text);
  fclose(text);
  header.bytes = length;

  int streams[STREAMS] = {0, 1, 2}, status;
  _Alignas(struct cmsghdr) char room[CMSG_SPACE(sizeof streams)] = {0};
  struct iovec data = {&header, sizeof header};
  struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1, .msg_control = room, .msg_controllen = sizeof room};
  struct cmsghdr *files = CMSG_FIRSTHDR(&message);
  *files = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof streams), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  memcpy(CMSG_DATA(files), streams, sizeof streams);
  if (sendmsg(channel, &message, 0) != sizeof header || send(channel, bytes, length, 0) != (ssize_t)length ||
      recv(channel, &status, sizeof status, MSG_WAITALL) != sizeof status)
    give_up();
  return status;
}

static int is_this_program(const char *path) {
  char *own = realpath("/proc/self/exe", NULL), *other = realpath(path, NULL);
  int is_same = own && other && !strcmp(own, other);
  free(own);
  free(other);
  return is_same;
}

// Where a command has several jobs, as `-c a.cppm` does, Clang's driver starts Clang again for each and waits for it.
// The server runs those too. The driver gets a child that only repeats the status.
int posix_spawn(pid_t *child, const char *path, const posix_spawn_file_actions_t *redirections,
                const posix_spawnattr_t *attributes, char *const *words, char *const *variables) {
  if (channel < 0 || redirections || attributes || !is_this_program(path)) {
    __typeof__(posix_spawn) *spawn = dlsym(RTLD_NEXT, "posix_spawn");
    return spawn(child, path, redirections, attributes, words, variables);
  }
  int status = ask_server(words, variables);
  *child = fork();
  if (*child < 0)
    give_up();
  if (*child > 0)
    return 0;
  if (WIFSIGNALED(status)) {
    signal(WTERMSIG(status), SIG_DFL);
    raise(WTERMSIG(status));
  }
  _exit(WEXITSTATUS(status));
}

// Every program that is linked with glibc starts here. Others that load this library, as a supervisor, run as usual.
int __libc_start_main(main_function *main, int count, char **words, void *init, void *fini, void *end, void *stack) {
  int (*start)(main_function *, int, char **, void *, void *, void *, void *) = dlsym(RTLD_NEXT, "__libc_start_main");
  compilers_main = main;
  int is_server = count == 3 && !strcmp(words[1], "--modshrink-fork-server");
  return start(is_server ? serve : main, count, words, init, fini, end, stack);
}
