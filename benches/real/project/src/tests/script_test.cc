#include "script.h"

#include <gtest/gtest.h>

#include <stdexcept>

namespace gazette {

class ScriptTest : public testing::Test {
 protected:
  void SetUp() override { script.bind({{{"author", "Ines"}}, ""}); }
  Script script;
};

TEST_F(ScriptTest, SeesTheFields) { EXPECT_EQ(script.evaluate("article.author:upper()"), "INES"); }

TEST_F(ScriptTest, ExpandsEachExpression) { EXPECT_EQ(script.expand("{{1 + 1}} by {{article.author}}"), "2 by Ines"); }

TEST_F(ScriptTest, ReportsErrors) { EXPECT_THROW(script.evaluate("nothing.here"), std::runtime_error); }

}  // namespace gazette
