// Hands out queued jobs one at a time, while there are workers to take them.
#include <coroutine>
#include <exception>
#include <map>
#include <string>
#include <utility>
#include <vector>

class Tickets {
public:
  struct promise_type {
    Tickets get_return_object() { return Tickets(Handle::from_promise(*this)); }
    std::suspend_always initial_suspend() noexcept { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };
  using Handle = std::coroutine_handle<promise_type>;

  Tickets(Tickets &&other) : handle(std::exchange(other.handle, nullptr)) {}
  ~Tickets() {
    if (handle) handle.destroy();
  }
  bool next() { return handle && (handle.resume(), !handle.done()); }

private:
  explicit Tickets(Handle from) : handle(from) {}
  Handle handle;
};

int busy_workers = 0;
int worker_limit = 4;

Tickets free_slots() {
  while (busy_workers++ < worker_limit) co_await std::suspend_always{};
}

std::map<std::string, int> dispatch(std::vector<std::string> queue) {
  std::map<std::string, int> assigned;
  for (Tickets slots = free_slots(); !queue.empty() && slots.next(); queue.pop_back())
    assigned[queue.back()] = busy_workers;
  return assigned;
}
