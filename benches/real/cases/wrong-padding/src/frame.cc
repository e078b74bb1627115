#include "frame.h"

static void apply_mask(Bytes &frame, unsigned key) {
  for (unsigned char &byte : frame) {
    key = key * 1103515245u + 12345u;
    byte ^= key >> 16;
  }
}

// Reads the whole frame, so that the time says nothing about the length of the filler.
unsigned char filler_damage(const unsigned char *frame, unsigned size) {
  unsigned filler = frame[size - 1];
  unsigned char damage = 0;
  for (unsigned back = 0; back < size; ++back) {
    unsigned char in_filler = (back - filler) >> 16;
    damage |= (frame[size - 1 - back] ^ filler) & in_filler;
  }
  return damage;
}

Bytes seal(const std::string &message, unsigned key) {
  Bytes frame(message.begin(), message.end());
  std::size_t filler = block_size - frame.size() % block_size;
  frame.insert(frame.end(), filler, static_cast<unsigned char>(filler));
  apply_mask(frame, key);
  return frame;
}

std::optional<std::string> unseal(Bytes frame, unsigned key) {
  if (frame.empty() || frame.size() % block_size != 0) return std::nullopt;
  apply_mask(frame, key);
  if (filler_damage(frame.data(), frame.size()) || frame.back() > block_size) return std::nullopt;
  return std::string(frame.begin(), frame.end() - frame.back());
}
