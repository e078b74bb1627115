#include "server.h"

[[gnu::noinline]] static void override_if_set(Duration &duration, const Settings &settings, const char *name) {
  try {
    duration = settings.duration(name);
  } catch (...) {
    // The default stays.
  }
}

static int idle_seconds(const Settings &settings) {
  Duration idle = {90};
  override_if_set(idle, settings, "idle");
  return idle.seconds;
}

Server configure(const Settings &settings) {
  Server server;
  server.name = settings.text("name", "unnamed");
  server.folders = settings.list("folders");
  if (server.folders.empty()) server.folders.push_back("public");
  server.idle_seconds = idle_seconds(settings);
  return server;
}
