#include "index.h"

#include <jansson.h>

#include <cstdlib>
#include <stdexcept>

#include "markup.h"

namespace gazette {

std::string write_index(const std::vector<Article> &articles) {
  json_t *list = json_array();
  for (const Article &article : articles) {
    int link_count = static_cast<int>(links(article.body).size());
    json_array_append_new(list, json_pack("{s:s,s:i}", "title", article.field("title").c_str(), "links", link_count));
  }
  char *dumped = json_dumps(list, JSON_COMPACT | JSON_SORT_KEYS);
  std::string index = dumped;
  std::free(dumped);
  json_decref(list);
  return index;
}

std::vector<std::string> titles_in(const std::string &index) {
  json_error_t error;
  json_t *list = json_loadb(index.data(), index.size(), 0, &error);
  if (!list) throw std::runtime_error(error.text);
  std::vector<std::string> titles;
  for (size_t i = 0; i < json_array_size(list); ++i)
    if (const char *title = json_string_value(json_object_get(json_array_get(list, i), "title")))
      titles.push_back(title);
  json_decref(list);
  return titles;
}

}  // namespace gazette
