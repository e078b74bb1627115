#include "archive.h"

#include <gtest/gtest.h>

#include <stdexcept>

namespace gazette {

class ArchiveTest : public testing::Test {
 protected:
  void SetUp() override { archive.store("rule", std::string(4000, '=')); }
  Archive archive;
};

TEST_F(ArchiveTest, GivesBackWhatWasStored) {
  archive.store("front", "<h1>News</h1>");
  EXPECT_EQ(archive.load("front"), "<h1>News</h1>");
  EXPECT_EQ(archive.pages(), 2u);
}

TEST_F(ArchiveTest, Compresses) { EXPECT_LT(archive.bytes(), 100u); }

TEST_F(ArchiveTest, RejectsAnUnknownName) { EXPECT_THROW(archive.load("back"), std::out_of_range); }

}  // namespace gazette
