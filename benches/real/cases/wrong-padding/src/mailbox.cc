#include "mailbox.h"

void Mailbox::enrol(const std::string &reader, unsigned key) { accounts_[reader].key = key; }

bool Mailbox::post(const std::string &reader, const std::string &message) {
  auto account = accounts_.find(reader);
  return account != accounts_.end() && post_sealed(reader, seal(message, account->second.key));
}

bool Mailbox::post_sealed(const std::string &reader, const Bytes &frame) {
  auto account = accounts_.find(reader);
  if (account == accounts_.end()) return false;
  account->second.waiting.push_back(frame);
  return true;
}

std::vector<std::string> Mailbox::collect(const std::string &reader) {
  std::vector<std::string> messages;
  Account &account = accounts_.at(reader);
  for (const Bytes &frame : account.waiting) {
    if (std::optional<std::string> message = unseal(frame, account.key))
      messages.push_back(*message);
    else
      ++damaged_;
  }
  account.waiting.clear();
  return messages;
}
