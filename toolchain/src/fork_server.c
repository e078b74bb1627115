// Preloaded into a compiler, this stops it just before `main`, and then forks it once for each command that it is sent.
//
// Loading Clang's libraries takes three times as long as compiling a small file. `fork_server.rs` describes the messages.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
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
static int copy_limits(int client) {
  struct ucred peer;
  socklen_t length = sizeof peer;
  if (getsockopt(client, SOL_SOCKET, SO_PEERCRED, &peer, &length))
    return 0;
  for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
    struct rlimit limit;
    if (prlimit(peer.pid, resource, NULL, &limit) || setrlimit(resource, &limit))
      return 0;
  }
  return 1;
}

// Ends the server, so that the client gets no status and starts the compiler itself.
static _Noreturn void give_up(void) {
  kill(0, SIGKILL);
  _exit(1);
}

static int run_command(int client) {
  struct header header;
  int streams[STREAMS];
  if (!receive_header(client, &header, streams) || !copy_limits(client))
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

static int serve(int count, char **words, char **variables) {
  (void)variables;
  // The socket gets its name only when it takes connections.
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "%s.new", words[count - 1]);
  int listener = socket(AF_UNIX, SOCK_STREAM, 0);
  if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 1) ||
      rename(address.sun_path, words[count - 1]))
    _exit(1);
  for (;;) {
    int client = accept(listener, NULL, NULL), status;
    pid_t child = client < 0 ? -1 : fork();
    if (child == 0) {
      close(listener);
      return run_command(client);
    }
    if (child < 0 || waitpid(child, &status, 0) < 0)
      _exit(1);
    send(client, &status, sizeof status, MSG_NOSIGNAL);
    close(client);
  }
}

// Every program that is linked with glibc starts here. Others that load this library, as a supervisor, run as usual.
int __libc_start_main(main_function *main, int count, char **words, void *init, void *fini, void *end, void *stack) {
  int (*start)(main_function *, int, char **, void *, void *, void *, void *) = dlsym(RTLD_NEXT, "__libc_start_main");
  compilers_main = main;
  int is_server = count == 3 && !strcmp(words[1], "--modshrink-fork-server");
  return start(is_server ? serve : main, count, words, init, fini, end, stack);
}
