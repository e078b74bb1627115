#include "article.h"

#include <yaml.h>

#include <memory>
#include <optional>
#include <stdexcept>

namespace gazette {

static std::map<std::string, std::string> parse_fields(const std::string &text) {
  yaml_parser_t parser;
  yaml_parser_initialize(&parser);
  std::unique_ptr<yaml_parser_t, void (*)(yaml_parser_t *)> guard(&parser, yaml_parser_delete);
  yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char *>(text.data()), text.size());

  std::map<std::string, std::string> fields;
  std::optional<std::string> key;
  for (bool done = false; !done;) {
    yaml_event_t event;
    if (!yaml_parser_parse(&parser, &event)) throw std::runtime_error(parser.problem);
    if (event.type == YAML_SCALAR_EVENT) {
      std::string scalar(reinterpret_cast<char *>(event.data.scalar.value), event.data.scalar.length);
      if (key) {
        fields[*key] = scalar;
        key.reset();
      } else {
        key = scalar;
      }
    }
    done = event.type == YAML_STREAM_END_EVENT;
    yaml_event_delete(&event);
  }
  return fields;
}

std::string Article::field(const std::string &name) const {
  auto found = fields.find(name);
  return found == fields.end() ? "" : found->second;
}

Article parse_article(const std::string &text) {
  const std::string fence = "---\n";
  if (text.compare(0, fence.size(), fence) != 0) return {{}, text};
  size_t end = text.find(fence, fence.size());
  if (end == std::string::npos) throw std::runtime_error("the fields have no end");
  return {parse_fields(text.substr(fence.size(), end - fence.size())), text.substr(end + fence.size())};
}

}  // namespace gazette
