#include "mailbox.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <sstream>

namespace gazette {

class MailboxTest : public testing::Test {
 protected:
  void SetUp() override { mailbox.enrol("editor", 41); }

  Mailbox mailbox;
};

TEST_F(MailboxTest, RefusesAStranger) { EXPECT_FALSE(mailbox.post("nobody", "Hello")); }

TEST_F(MailboxTest, CountsAFrameThatIsCutShort) {
  mailbox.post_sealed("editor", Bytes(block_size - 1));
  EXPECT_THAT(mailbox.collect("editor"), testing::IsEmpty());
  EXPECT_EQ(mailbox.damaged(), 1);
}

TEST_F(MailboxTest, DeliversTheArticles) {
  std::vector<std::string> articles;
  for (const char *name : {"data/council.md", "data/harbour.md", "data/weather.md"}) {
    std::ostringstream text;
    text << std::ifstream(name).rdbuf();
    articles.push_back(text.str());
    ASSERT_TRUE(mailbox.post("editor", articles.back()));
  }
  EXPECT_EQ(mailbox.collect("editor"), articles);
}

}  // namespace gazette
