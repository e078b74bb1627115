#include "script.h"

#include <lua.hpp>
#include <stdexcept>

namespace gazette {

Script::Script() : state_(luaL_newstate()) { luaL_openlibs(state_); }

Script::~Script() { lua_close(state_); }

void Script::bind(const Article &article) {
  lua_newtable(state_);
  for (const auto &[name, value] : article.fields) {
    lua_pushlstring(state_, value.data(), value.size());
    lua_setfield(state_, -2, name.c_str());
  }
  lua_setglobal(state_, "article");
}

std::string Script::evaluate(const std::string &expression) {
  bool failed = luaL_dostring(state_, ("return (" + expression + ")").c_str());
  std::string value = luaL_tolstring(state_, -1, nullptr);
  lua_settop(state_, 0);
  if (failed) throw std::runtime_error(value);
  return value;
}

std::string Script::expand(std::string text) {
  for (size_t open = 0; (open = text.find("{{", open)) != std::string::npos;) {
    size_t close = text.find("}}", open);
    if (close == std::string::npos) break;
    std::string value = evaluate(text.substr(open + 2, close - open - 2));
    text.replace(open, close + 2 - open, value);
    open += value.size();
  }
  return text;
}

}  // namespace gazette
