#include "volume.h"

constexpr unsigned nobody = 65534;
constexpr unsigned label_blocks = 2;

void recycle(Header &header) {
  header.retention_weeks = 4;
  header.used_blocks = label_blocks;
  header.pool = Label{"scratch-volumes"};
  header.owner = nobody;
  header.note = Label{"ready for reuse"};
}

unsigned free_blocks(const Header &header) { return (1000u << header.density) - header.used_blocks; }

std::string describe(const Header &header) {
  return std::string(header.pool.text) + ", " + std::to_string(free_blocks(header)) + " free";
}

void Library::add(const std::string &barcode, unsigned density) {
  Header &header = volumes_[barcode];
  header.density = density;
  recycle(header);
}

std::optional<std::string> Library::write(unsigned owner, unsigned blocks) {
  for (auto &[barcode, header] : volumes_) {
    if ((header.owner != nobody && header.owner != owner) || free_blocks(header) < blocks) continue;
    header.owner = owner;
    header.pool = Label{"nightly"};
    header.note = Label{};
    header.used_blocks += blocks;
    return barcode;
  }
  return std::nullopt;
}

void Library::release(unsigned owner) {
  for (auto &volume : volumes_)
    if (volume.second.owner == owner) recycle(volume.second);
}

std::vector<std::string> Library::report() const {
  std::vector<std::string> lines;
  for (const auto &[barcode, header] : volumes_) lines.push_back(barcode + ": " + describe(header));
  return lines;
}
