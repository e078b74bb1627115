// Keeps named timers in a wheel that has one slot for each tick.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "ring.h"

class Wheel {
 public:
  static constexpr unsigned span = 120;

  Wheel();
  // Returns false if the timer is running already, or if the delay does not fit.
  bool start(const std::string &name, unsigned delay);
  // Returns the names of the timers that have run out, in alphabetical order.
  std::vector<std::string> advance(unsigned ticks);
  bool idle() const;

 private:
  struct Timer : Link {
    std::string name;
  };
  std::array<Link, span> slots_;
  std::map<std::string, Timer> timers_;
  unsigned now_ = 0;
};
