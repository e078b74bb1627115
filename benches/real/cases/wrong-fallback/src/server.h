#pragma once

#include <string>
#include <vector>

#include "settings.h"

struct Server {
  std::string name;
  std::vector<std::string> folders;
  int idle_seconds;
};

// A setting that is missing or cannot be read keeps its default.
Server configure(const Settings &settings);
