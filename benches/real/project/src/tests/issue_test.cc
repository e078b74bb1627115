// From the files of an issue to its pages and its index.
#include <gtest/gtest.h>

#include <fstream>
#include <sstream>

#include "archive.h"
#include "index.h"
#include "markup.h"
#include "schedule.h"
#include "script.h"

namespace gazette {

class IssueTest : public testing::Test {
 protected:
  void publish(const std::string &file) {
    std::ifstream in("data/" + file);
    ASSERT_TRUE(in.is_open()) << file;
    std::ostringstream text;
    text << in.rdbuf();
    articles.push_back(parse_article(text.str()));
    script.bind(articles.back());
    archive.store(file, to_html(script.expand(articles.back().body)));
  }

  std::vector<Article> articles;
  Archive archive;
  Script script;
};

TEST_F(IssueTest, PublishesOneArticle) {
  publish("weather.md");
  EXPECT_EQ(archive.load("weather.md"), "<p>No rain for 7 days.</p>\n");
}

TEST_F(IssueTest, PublishesWhatIsReady) {
  std::ifstream in("data/spring.schedule");
  ASSERT_TRUE(in.is_open());
  for (const std::string &file : ready_files(read_schedule(in))) publish(file);
  EXPECT_EQ(titles_in(write_index(articles)), (std::vector<std::string>{"A dry week", "The harbour opens"}));
}

}  // namespace gazette
