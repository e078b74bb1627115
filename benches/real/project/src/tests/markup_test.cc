#include "markup.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace gazette {

TEST(MarkupTest, RendersHeadings) { EXPECT_EQ(to_html("# News"), "<h1>News</h1>\n"); }

TEST(MarkupTest, EscapesText) { EXPECT_EQ(to_html("salt & pepper"), "<p>salt &amp; pepper</p>\n"); }

TEST(MarkupTest, FindsLinksByReference) {
  EXPECT_THAT(links("See [the map].\n\n[the map]: map.html\n"), testing::ElementsAre("map.html"));
}

}  // namespace gazette
