#include "settings.h"

#include <stdexcept>

static std::string trim(const std::string &text) {
  std::size_t first = text.find_first_not_of(' ');
  if (first == std::string::npos) return "";
  return text.substr(first, text.find_last_not_of(' ') - first + 1);
}

Settings::Settings(const std::vector<std::string> &lines) {
  for (const std::string &line : lines) {
    std::size_t equals = line.find('=');
    if (line.starts_with('#') || equals == std::string::npos) continue;
    values_[trim(line.substr(0, equals))] = trim(line.substr(equals + 1));
  }
}

std::string Settings::text(const std::string &name, const std::string &otherwise) const {
  auto found = values_.find(name);
  return found == values_.end() ? otherwise : found->second;
}

std::vector<std::string> Settings::list(const std::string &name) const {
  std::vector<std::string> items;
  std::string rest = text(name, "");
  while (!rest.empty()) {
    std::size_t comma = rest.find(',');
    items.push_back(trim(rest.substr(0, comma)));
    rest.erase(0, comma == std::string::npos ? comma : comma + 1);
  }
  return items;
}

Duration Settings::duration(const char *name) const {
  static const std::map<std::string, int> units = {{"s", 1}, {"m", 60}, {"h", 3600}};
  const std::string &value = values_.at(name);
  std::size_t digits = 0;
  int count = std::stoi(value, &digits);
  auto unit = units.find(value.substr(digits));
  if (unit == units.end()) throw std::invalid_argument("no such unit: " + value);
  return {count * unit->second};
}
