#include "packet.h"

int encode_flags(int options) {
  const int user_bits = 0x00ff00f0;
  const unsigned version_and_magic = 0xc4003a05u;
  return (options & user_bits) | static_cast<int>(version_and_magic);
}
