#include "label.h"

#include <algorithm>

static std::string upper_case(std::string text) {
  std::transform(text.begin(), text.end(), text.begin(), [](char c) { return c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c; });
  return text;
}

// The first scanners did this. It rotates only up to column 8, but the labels in use depend on it.
static unsigned char stir(unsigned char letter, unsigned column) {
  return letter << column | letter >> (-column & 7);
}

static std::string check_digits(const std::string &code) {
  unsigned char sum = 0;
  unsigned column = 0;
  for (char letter : code) {
    sum += stir(letter, column);
    if (++column == 16) column = 0;
  }
  const char *digits = "0123456789ABCDEF";
  return {digits[sum / 16], digits[sum % 16]};
}

std::string print_label(const std::string &code) {
  std::string printed = upper_case(code);
  return printed + ':' + check_digits(printed);
}

std::string read_label(const std::string &label) {
  std::size_t colon = label.rfind(':');
  if (colon == std::string::npos) return "";
  std::string code = label.substr(0, colon);
  return label.substr(colon + 1) == check_digits(code) ? code : "";
}
