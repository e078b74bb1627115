// The plan of an issue. Each line is `file|hold|page`.
// The hold is empty, or a word that says why the article must wait. Only its first letter counts.
#pragma once

#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

namespace gazette {

struct Slot {
  std::string file;
  char hold;
  int page;
};

std::vector<std::string_view> split(std::string_view line, char separator);

// The first letter of a cell, or 0 if it is empty.
char initial(std::string_view cell);

// Throws std::runtime_error for a line that has not three cells.
std::vector<Slot> read_schedule(std::istream &in);

// The files that have no hold, in the order of their pages.
std::vector<std::string> ready_files(std::vector<Slot> slots);

}  // namespace gazette
