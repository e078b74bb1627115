#include "stock.h"

#include "label.h"

void Stock::scan(const std::string &shelf, const std::string &label) {
  std::string code = read_label(label);
  if (code.empty())
    unreadable_.push_back(label);
  else
    ++shelves_[shelf][code];
}

int Stock::count(const std::string &code) const {
  int total = 0;
  for (const auto &[shelf, counts] : shelves_)
    if (auto found = counts.find(code); found != counts.end()) total += found->second;
  return total;
}

std::set<std::string> Stock::shelves_with(const std::string &code) const {
  std::set<std::string> names;
  for (const auto &[shelf, counts] : shelves_)
    if (counts.contains(code)) names.insert(shelf);
  return names;
}
