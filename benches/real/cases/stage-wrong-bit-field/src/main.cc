// Gives every new account the default rights, on top of the one that it starts with.
#include <algorithm>
#include <map>
#include <memory>
#include <string>

struct Rights {
  unsigned read : 1;
  unsigned write : 1;
  unsigned log_in : 1;
};

[[gnu::noinline]] static void grant_defaults(Rights *rights) {
  rights->read = 1;
  rights->write = 1;
}

[[gnu::noinline]] static Rights *open_account() {
  Rights *rights = new Rights();
  rights->log_in = 1;
  grant_defaults(rights);
  return rights;
}

int main() {
  std::map<std::string, std::unique_ptr<Rights>> accounts;
  for (const char *name : {"ada", "brian", "grace"}) accounts[name].reset(open_account());
  auto usable = [](const auto &account) { return account.second->log_in && account.second->read; };
  return std::all_of(accounts.begin(), accounts.end(), usable) ? 0 : 1;
}
