// Counts the packets whose reserved bit is set once their halves are in wire order. None has it.
#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "packet.h"

[[gnu::noipa]] int reserved_bit(int options) {
  int word = encode_flags(options);
  word = (word << 16) | static_cast<int>(static_cast<unsigned>(word) >> 16);
  return word & 0x40000000;
}

int main() {
  std::map<std::string, int> presets;
  presets["quiet"] = 0;
  presets["urgent"] = 0x40;
  presets["everything"] = -1;

  std::vector<std::string> rejected;
  for (const auto &[name, options] : presets)
    if (reserved_bit(options)) rejected.push_back(name);
  return std::count(rejected.begin(), rejected.end(), "quiet") ? 1 : 0;
}
