#include "article.h"

#include <gtest/gtest.h>

#include <stdexcept>

namespace gazette {

TEST(ArticleTest, HasFieldsAndABody) {
  Article article = parse_article("---\ntitle: 'Fair: day one'\n---\nIt rained.\n");
  EXPECT_EQ(article.field("title"), "Fair: day one");
  EXPECT_EQ(article.field("author"), "");
  EXPECT_EQ(article.body, "It rained.\n");
}

TEST(ArticleTest, NeedsNoFields) { EXPECT_TRUE(parse_article("Only text.\n").fields.empty()); }

TEST(ArticleTest, RejectsAnOpenQuote) { EXPECT_THROW(parse_article("---\ntitle: 'Fair\n---\n"), std::runtime_error); }

}  // namespace gazette
