#pragma once

#include <string>
#include <vector>

namespace gazette {

std::string to_html(const std::string &markdown);

// The targets of all links, in the order of the text.
std::vector<std::string> links(const std::string &markdown);

}  // namespace gazette
