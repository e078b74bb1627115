#include "archive.h"

#include <zlib.h>

#include <stdexcept>

namespace gazette {

void Archive::store(const std::string &name, const std::string &page) {
  uLongf size = compressBound(page.size());
  std::vector<unsigned char> packed(size);
  if (compress(packed.data(), &size, reinterpret_cast<const Bytef *>(page.data()), page.size()) != Z_OK)
    throw std::runtime_error("cannot compress " + name);
  packed.resize(size);
  entries_[name] = {page.size(), std::move(packed)};
}

std::string Archive::load(const std::string &name) const {
  const Entry &entry = entries_.at(name);
  std::string page(entry.size, '\0');
  uLongf size = entry.size;
  if (uncompress(reinterpret_cast<Bytef *>(page.data()), &size, entry.packed.data(), entry.packed.size()) != Z_OK)
    throw std::runtime_error("cannot uncompress " + name);
  return page;
}

size_t Archive::bytes() const {
  size_t total = 0;
  for (const auto &entry : entries_) total += entry.second.packed.size();
  return total;
}

}  // namespace gazette
