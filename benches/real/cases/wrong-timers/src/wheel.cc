#include "wheel.h"

#include <algorithm>

Wheel::Wheel() = default;

bool Wheel::start(const std::string &name, unsigned delay) {
  if (delay == 0 || delay >= span) return false;
  Timer &timer = timers_[name];
  if (!timer.alone()) return false;
  timer.name = name;
  timer.insert_after(slots_[(now_ + delay) % span]);
  return true;
}

std::vector<std::string> Wheel::advance(unsigned ticks) {
  std::vector<std::string> expired;
  for (; ticks > 0; --ticks) {
    now_ = (now_ + 1) % span;
    Link &slot = slots_[now_];
    while (!slot.alone()) expired.push_back(static_cast<Timer &>(slot.remove_next()).name);
  }
  std::sort(expired.begin(), expired.end());
  return expired;
}

bool Wheel::idle() const {
  return std::all_of(slots_.begin(), slots_.end(), [](const Link &slot) { return slot.alone(); });
}
