#include "schedule.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <sstream>
#include <stdexcept>

namespace gazette {

TEST(ScheduleTest, SplitsCells) { EXPECT_EQ(split("a||c", '|'), (std::vector<std::string_view>{"a", "", "c"})); }

TEST(ScheduleTest, ReadsAHold) {
  std::istringstream in("# a comment\nfair.md|photos|7\n");
  std::vector<Slot> slots = read_schedule(in);
  ASSERT_EQ(slots.size(), 1u);
  EXPECT_EQ(slots[0].hold, 'p');
  EXPECT_EQ(slots[0].page, 7);
}

TEST(ScheduleTest, RejectsAShortLine) {
  std::istringstream in("fair.md|7\n");
  EXPECT_THROW(read_schedule(in), std::runtime_error);
}

TEST(ScheduleTest, OrdersByPage) {
  EXPECT_THAT(ready_files({{"b", 0, 9}, {"c", 'l', 5}, {"a", 0, 2}}), testing::ElementsAre("a", "b"));
}

}  // namespace gazette
