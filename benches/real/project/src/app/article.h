// An article is a block of YAML between two lines of dashes, and then Markdown.
#pragma once

#include <map>
#include <string>

namespace gazette {

struct Article {
  std::map<std::string, std::string> fields;
  std::string body;

  std::string field(const std::string &name) const;
};

// Throws std::runtime_error if the YAML is not valid.
Article parse_article(const std::string &text);

}  // namespace gazette
