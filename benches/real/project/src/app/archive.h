// Finished pages, kept compressed.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace gazette {

class Archive {
 public:
  void store(const std::string &name, const std::string &page);
  // Throws std::out_of_range for a name that was not stored.
  std::string load(const std::string &name) const;
  size_t pages() const { return entries_.size(); }
  size_t bytes() const;

 private:
  struct Entry {
    size_t size;
    std::vector<unsigned char> packed;
  };
  std::map<std::string, Entry> entries_;
};

}  // namespace gazette
