// Windows by name. The focus and the shortcuts must forget a window when it closes.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "watch.h"

struct Window final : Watched {
  explicit Window(const std::string &title) : title(title) {}
  std::string title;
  int area = 0;
};

class Desktop {
 public:
  void open(const std::string &title, int width, int height);
  void close(const std::string &title);
  void focus(const std::string &title);
  // Shows a notice for a moment. Afterwards nothing has the focus.
  void notify(const std::string &text);
  void bind(char key, const std::string &title);

  bool has_focus() const { return focus_.get() != nullptr; }
  // The keys whose windows are still open.
  std::string live_keys() const;
  std::vector<std::string> titles() const;
  int covered_area() const;

 private:
  std::map<std::string, std::unique_ptr<Window>> windows_;
  std::map<char, Watch<Window>> shortcuts_;
  Watch<Window> focus_;
};
