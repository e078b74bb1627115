#include "markup.h"

#include <cmark.h>

#include <cstdlib>

namespace gazette {

std::string to_html(const std::string &markdown) {
  char *rendered = cmark_markdown_to_html(markdown.data(), markdown.size(), CMARK_OPT_DEFAULT);
  std::string html = rendered;
  std::free(rendered);
  return html;
}

std::vector<std::string> links(const std::string &markdown) {
  std::vector<std::string> targets;
  cmark_node *document = cmark_parse_document(markdown.data(), markdown.size(), CMARK_OPT_DEFAULT);
  cmark_iter *walk = cmark_iter_new(document);
  for (cmark_event_type event; (event = cmark_iter_next(walk)) != CMARK_EVENT_DONE;) {
    cmark_node *node = cmark_iter_get_node(walk);
    if (event == CMARK_EVENT_ENTER && cmark_node_get_type(node) == CMARK_NODE_LINK)
      targets.push_back(cmark_node_get_url(node));
  }
  cmark_iter_free(walk);
  cmark_node_free(document);
  return targets;
}

}  // namespace gazette
