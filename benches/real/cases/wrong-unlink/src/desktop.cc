#include "desktop.h"

void Desktop::open(const std::string &title, int width, int height) {
  auto window = std::make_unique<Window>(title);
  window->area = width * height;
  windows_[title] = std::move(window);
}

void Desktop::close(const std::string &title) { windows_.erase(title); }

void Desktop::focus(const std::string &title) { focus_.follow(*windows_.at(title)); }

void Desktop::notify(const std::string &text) {
  auto notice = std::make_unique<Window>(text);
  focus_.follow(*notice);
}

void Desktop::bind(char key, const std::string &title) { shortcuts_[key].follow(*windows_.at(title)); }

std::string Desktop::live_keys() const {
  std::string keys;
  for (const auto &[key, watch] : shortcuts_)
    if (watch.get()) keys += key;
  return keys;
}

std::vector<std::string> Desktop::titles() const {
  std::vector<std::string> titles;
  for (const auto &entry : windows_) titles.push_back(entry.second->title);
  return titles;
}

int Desktop::covered_area() const {
  int area = 0;
  for (const auto &entry : windows_) area += entry.second->area;
  return area;
}
