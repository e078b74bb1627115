// Keeps sealed messages until their readers collect them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "frame.h"

class Mailbox {
 public:
  void enrol(const std::string &reader, unsigned key);
  // Both return false for a reader who is not enrolled.
  bool post(const std::string &reader, const std::string &message);
  bool post_sealed(const std::string &reader, const Bytes &frame);
  std::vector<std::string> collect(const std::string &reader);
  int damaged() const { return damaged_; }

 private:
  struct Account {
    unsigned key = 0;
    std::vector<Bytes> waiting;
  };
  std::map<std::string, Account> accounts_;
  int damaged_ = 0;
};
