// Closes the window that has the focus and two shortcuts, and then shows a notice.
#include "desktop.h"

int main() {
  Desktop desktop;
  desktop.open("editor", 80, 50);
  desktop.open("mail", 60, 40);
  desktop.open("clock", 10, 10);
  desktop.bind('e', "editor");
  desktop.bind('m', "mail");
  desktop.bind('i', "mail");
  desktop.focus("mail");
  bool right = desktop.has_focus() && desktop.live_keys() == "eim";

  desktop.close("mail");
  right &= desktop.titles() == std::vector<std::string>{"clock", "editor"};
  right &= desktop.covered_area() == 4100;
  right &= !desktop.has_focus() && desktop.live_keys() == "e";

  desktop.focus("editor");
  desktop.notify("The mail is closed");
  right &= !desktop.has_focus();
  return right ? 0 : 1;
}
