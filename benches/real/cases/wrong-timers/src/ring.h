// A link of a circular list. A link that is in no list points at itself.
#pragma once

class Link {
 public:
  Link() = default;
  Link(const Link &) = delete;
  Link &operator=(const Link &) = delete;

  bool alone() const { return next_ == this; }

  void insert_after(Link &place) {
    next_ = place.next_;
    place.next_ = this;
  }

  Link &remove_next() {
    Link &removed = *next_;
    next_ = removed.next_;
    removed.next_ = &removed;
    return removed;
  }

 private:
  Link *next_ = this;
};
