// Finds the known error codes in the lines of a log.
#include <algorithm>
#include <string>
#include <vector>

static const std::string error_codes[] = {
    "open_denied", "open_busy", "open_missing", "open_timeout", "open_invalid",
    "close_denied", "close_busy", "close_missing", "close_timeout", "close_invalid",
    "read_denied", "read_busy", "read_missing", "read_timeout", "read_invalid",
    "write_denied", "write_busy", "write_missing", "write_timeout", "write_invalid",
    "seek_denied", "seek_busy", "seek_missing", "seek_timeout", "seek_invalid",
    "lock_denied", "lock_busy", "lock_missing", "lock_timeout", "lock_invalid",
    "sync_denied", "sync_busy", "sync_missing", "sync_timeout", "sync_invalid",
    "map_denied", "map_busy", "map_missing", "map_timeout", "map_invalid",
    "link_denied", "link_busy", "link_missing", "link_timeout", "link_invalid",
    "move_denied", "move_busy", "move_missing", "move_timeout", "move_invalid",
    "stat_denied", "stat_busy", "stat_missing", "stat_timeout", "stat_invalid",
};

bool is_known(const std::string &code) {
  return std::find(std::begin(error_codes), std::end(error_codes), code) != std::end(error_codes);
}

std::size_t count_errors(const std::vector<std::string> &lines) {
  return std::count_if(lines.begin(), lines.end(), [](const std::string &line) { return is_known(line.substr(0, line.find(':'))); });
}
