#include "index.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <stdexcept>

namespace gazette {

TEST(IndexTest, CountsLinks) {
  Article article = {{{"title", "Maps"}}, "[north](n.html) and [south](s.html)"};
  EXPECT_EQ(write_index({article}), R"([{"links":2,"title":"Maps"}])");
}

TEST(IndexTest, ListsTitles) {
  EXPECT_THAT(titles_in(R"([{"title":"One"},{},{"title":"Two"}])"), testing::ElementsAre("One", "Two"));
}

TEST(IndexTest, RejectsAnOpenList) { EXPECT_THROW(titles_in("["), std::runtime_error); }

}  // namespace gazette
