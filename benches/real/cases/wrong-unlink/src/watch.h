// A pointer that becomes null when its object dies. The object heads a chain of all who watch it.
#pragma once

struct Link {
  Link *before = nullptr;
  Link *after = nullptr;
  Link *subject = nullptr;

  void leave() {
    if (before) before->after = after;
    if (after) after->before = before;
    before = nullptr;
    after = nullptr;
    subject = nullptr;
  }
};

struct Watched : Link {
  Watched() = default;
  Watched(const Watched &) = delete;
  [[gnu::always_inline]] ~Watched() {
    while (after) {
      Link *watcher = after;
      watcher->before->after = watcher->after;
      if (watcher->after) watcher->after->before = watcher->before;
      watcher->before = watcher->after = watcher->subject = nullptr;
    }
  }
};

template <class T>
class Watch : Link {
 public:
  Watch() = default;
  Watch(const Watch &) = delete;
  ~Watch() { leave(); }

  void follow(T &object) {
    leave();
    subject = before = &object;
    after = object.after;
    if (after) after->before = this;
    object.after = this;
  }

  T *get() const { return static_cast<T *>(subject); }
};
