// Takes stock of old labels and new ones. Only the torn label is unreadable.
#include "label.h"
#include "stock.h"

int main() {
  Stock stock;
  stock.scan("north", "NUT-M4:0C");
  stock.scan("north", "HINGE-BRASS-40:4B");
  stock.scan("south", print_label("nut-m4"));
  stock.scan("south", print_label("hinge-brass-40"));
  stock.scan("south", "WASHER-M");

  bool right = stock.count("NUT-M4") == 2 && stock.count("HINGE-BRASS-40") == 2;
  right &= stock.shelves_with("NUT-M4") == std::set<std::string>{"north", "south"};
  right &= stock.unreadable() == std::vector<std::string>{"WASHER-M"};
  return right ? 0 : 1;
}
