#include "store.h"

namespace {

int bytes(const std::string &text) { return static_cast<int>(text.size()); }

}  // namespace

void Store::join(const std::string &user, Plan plan) { accounts_[user].limit = plan == Plan::paid ? 200 : 40; }

std::optional<int> Store::save(const std::string &user, const std::string &name, const std::string &text) {
  const auto account = accounts_.find(user);
  if (account == accounts_.end()) return no_account(user);
  auto &[limit, files] = account->second;
  int needed = bytes(text);
  for (const auto &[other, content] : files)
    if (other != name) needed += bytes(content);
  if (needed > limit) return needed - limit;
  files[name] = text;
  return {};
}

std::optional<int> Store::erase(const std::string &user, const std::string &name) {
  const auto account = accounts_.find(user);
  if (account == accounts_.end()) return no_account(user);
  const auto file = account->second.files.extract(name);
  if (file.empty()) return {};
  return bytes(file.mapped());
}

std::optional<int> Store::restore(const std::string &user, const std::string &name, const std::string &text) {
  const auto account = accounts_.find(user);
  if (account == accounts_.end()) return no_account(user);
  account->second.files[name] = text;
  return {};
}

std::vector<std::string> Store::list(const std::string &user) const {
  std::vector<std::string> names;
  for (const auto &file : accounts_.at(user).files) names.push_back(file.first);
  return names;
}
