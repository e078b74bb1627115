// Checks whether all extents of a shape are known, through a visitor that clears a flag.
#include <map>
#include <string>
#include <vector>

struct Visitor {
  int *all_known;
};

struct Cursor {
  Visitor visitor;
};

[[gnu::noinline]] void mark_unknown(Visitor *visitor) { *visitor->all_known = 0; }

[[gnu::noinline]] Cursor open_cursor(Visitor visitor) {
  Cursor cursor = {visitor};
  return cursor;
}

void visit_unknown(Visitor *visitor) {
  Cursor cursor = open_cursor(*visitor);
  mark_unknown(&cursor.visitor);
}

static bool is_static(const std::vector<int> &extents) {
  int all_known = 1;
  Visitor visitor = {&all_known};
  for (int extent : extents)
    if (extent < 0) visit_unknown(&visitor);
  return all_known;
}

int main() {
  std::map<std::string, std::vector<int>> shapes;
  shapes["weights"] = {3, 3, 64};
  shapes["batch"] = {-1, 224, 224};
  return is_static(shapes.at("weights")) && !is_static(shapes.at("batch")) ? 0 : 1;
}
