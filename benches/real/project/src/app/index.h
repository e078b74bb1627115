// The table of contents, as JSON.
#pragma once

#include <string>
#include <vector>

#include "article.h"

namespace gazette {

std::string write_index(const std::vector<Article> &articles);

// Throws std::runtime_error if the JSON is not valid.
std::vector<std::string> titles_in(const std::string &index);

}  // namespace gazette
