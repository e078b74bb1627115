// Each timer must run out once and on time, and a wheel without timers must be idle.
#include "wheel.h"

int main() {
  using Names = std::vector<std::string>;

  Wheel kitchen;
  if (!kitchen.idle()) return 1;

  const std::map<std::string, unsigned> minutes = {{"bread", 45}, {"eggs", 7}, {"pasta", 11}, {"tea", 4}};
  for (const auto &[dish, delay] : minutes)
    if (!kitchen.start(dish, delay)) return 1;
  if (kitchen.start("tea", 2) || kitchen.start("stock", 240)) return 1;

  if (kitchen.advance(10) != Names{"eggs", "tea"}) return 1;
  if (!kitchen.start("tea", 3)) return 1;
  if (kitchen.advance(5) != Names{"pasta", "tea"}) return 1;
  if (kitchen.advance(60) != Names{"bread"}) return 1;
  return kitchen.idle() ? 0 : 1;
}
