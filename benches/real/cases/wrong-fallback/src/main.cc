// Configures one server in full, and one that relies on the defaults.
#include "server.h"

int main() {
  Server full = configure(Settings({"# the main site", "name = front", "folders = pages, images", "idle = 5m"}));
  bool right = full.name == "front" && full.idle_seconds == 300;
  right &= full.folders == std::vector<std::string>{"pages", "images"};

  Server bare = configure(Settings({"name = spare"}));
  right &= bare.name == "spare" && bare.folders.size() == 1;
  right &= bare.idle_seconds == 90;
  return right ? 0 : 1;
}
