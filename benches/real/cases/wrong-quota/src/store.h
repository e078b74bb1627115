// Keeps the files of each user, within the limit that the plan sets.
#pragma once

#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

enum class Plan { trial, paid };

class Store {
 public:
  void join(const std::string &user, Plan plan);
  // Returns the bytes that are missing if the file does not fit, and nothing once it is saved.
  std::optional<int> save(const std::string &user, const std::string &name, const std::string &text);
  // Returns the bytes that were freed, or nothing if there is no such file.
  std::optional<int> erase(const std::string &user, const std::string &name);
  // Saves without regard to the limit. The result has the same meaning as that of save.
  std::optional<int> restore(const std::string &user, const std::string &name, const std::string &text);
  std::vector<std::string> list(const std::string &user) const;

 private:
  static std::optional<int> no_account(const std::string &user) { throw std::invalid_argument(user); }

  struct Account {
    int limit = 0;
    std::map<std::string, std::string> files;
  };
  std::map<std::string, Account> accounts_;
};
