// Every sound message must reach its reader, and a frame that was cut short must not.
#include "mailbox.h"

int main() {
  const std::map<std::string, std::vector<std::string>> letters = {
      {"ada", {"Lunch?", "The ferry leaves at nine, and not at ten as the printed timetable says."}},
      {"brian", {"", "Bring the ladder back.", "The key of the shed is under the second flowerpot."}},
      {"grace", {"The meeting has moved to the small room on the third floor, next to the library."}},
  };

  Mailbox mailbox;
  unsigned key = 41;
  for (const auto &[reader, messages] : letters) {
    mailbox.enrol(reader, key++);
    for (const std::string &message : messages) mailbox.post(reader, message);
  }
  mailbox.post_sealed("ada", Bytes(block_size - 1));

  bool right = !mailbox.post("nobody", "Hello");
  for (const auto &[reader, messages] : letters) right &= mailbox.collect(reader) == messages;
  return right && mailbox.damaged() == 1 ? 0 : 1;
}
