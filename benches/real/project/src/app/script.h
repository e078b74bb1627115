// Lua expressions over the fields of an article.
#pragma once

#include <string>

#include "article.h"

struct lua_State;

namespace gazette {

class Script {
 public:
  Script();
  ~Script();
  Script(const Script &) = delete;
  Script &operator=(const Script &) = delete;

  // Makes the fields visible as the table `article`.
  void bind(const Article &article);
  // Throws std::runtime_error with Lua's message.
  std::string evaluate(const std::string &expression);
  // Replaces each {{expression}} with its value.
  std::string expand(std::string text);

 private:
  lua_State *state_;
};

}  // namespace gazette
