// Counts the articles on each shelf, from their labels.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

class Stock {
 public:
  void scan(const std::string &shelf, const std::string &label);
  int count(const std::string &code) const;
  std::set<std::string> shelves_with(const std::string &code) const;
  const std::vector<std::string> &unreadable() const { return unreadable_; }

 private:
  std::map<std::string, std::map<std::string, int>> shelves_;
  std::vector<std::string> unreadable_;
};
