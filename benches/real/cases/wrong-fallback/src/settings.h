// Lines of the form `name = value`.
#pragma once

#include <map>
#include <string>
#include <vector>

struct Duration {
  int seconds;
};

class Settings {
 public:
  explicit Settings(const std::vector<std::string> &lines);

  std::string text(const std::string &name, const std::string &otherwise) const;
  std::vector<std::string> list(const std::string &name) const;
  // Reads `30s`, `5m` or `2h`. Throws if the setting is missing or has another form.
  Duration duration(const char *name) const;

 private:
  std::map<std::string, std::string> values_;
};
