// The header of a tape volume, and a library that hands out volumes to backup jobs.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

struct Label {
  char text[16];
};

struct Header {
  unsigned density : 3;
  unsigned retention_weeks : 8;
  unsigned used_blocks : 21;
  Label pool;
  unsigned owner;
  Label note;
};

// Blanks a volume. Its density belongs to the tape, and so it stays.
void recycle(Header &header);
unsigned free_blocks(const Header &header);
std::string describe(const Header &header);

class Library {
 public:
  void add(const std::string &barcode, unsigned density);
  // Returns the barcode of the first volume that has room.
  std::optional<std::string> write(unsigned owner, unsigned blocks);
  void release(unsigned owner);
  std::vector<std::string> report() const;

 private:
  std::map<std::string, Header> volumes_;
};
