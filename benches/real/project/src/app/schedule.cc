#include "schedule.h"

#include <algorithm>
#include <cstring>
#include <istream>
#include <stdexcept>

namespace gazette {

std::vector<std::string_view> split(std::string_view line, char separator) {
  std::vector<std::string_view> cells;
  for (size_t end; (end = line.find(separator)) != std::string_view::npos; line.remove_prefix(end + 1))
    cells.push_back(line.substr(0, end));
  cells.push_back(line);
  return cells;
}

char initial(std::string_view cell) {
  char letter = 0;
  std::memcpy(&letter, cell.data(), cell.empty() ? 0 : sizeof letter);
  return letter;
}

std::vector<Slot> read_schedule(std::istream &in) {
  std::vector<Slot> slots;
  for (std::string line; std::getline(in, line);) {
    if (line.empty() || line[0] == '#') continue;
    std::vector<std::string_view> cells = split(line, '|');
    if (cells.size() != 3) throw std::runtime_error("not three cells: " + line);
    slots.push_back({std::string(cells[0]), initial(cells[1]), std::stoi(std::string(cells[2]))});
  }
  return slots;
}

std::vector<std::string> ready_files(std::vector<Slot> slots) {
  std::stable_sort(slots.begin(), slots.end(), [](const Slot &a, const Slot &b) { return a.page < b.page; });
  std::vector<std::string> files;
  for (const Slot &slot : slots)
    if (!slot.hold) files.push_back(slot.file);
  return files;
}

}  // namespace gazette
