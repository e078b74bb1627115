// A job must get the first volume with room, and a released volume must be as good as new.
#include "volume.h"

int main() {
  Library library;
  library.add("A001", 0);
  library.add("B001", 2);
  library.add("B002", 3);

  const unsigned payroll = 11, mail = 12;
  bool right = library.write(payroll, 600) == "A001";
  right &= library.write(payroll, 600) == "B001";
  right &= library.write(mail, 5000) == "B002";
  right &= !library.write(mail, 3500);

  library.release(payroll);
  right &= library.write(mail, 3500) == "B001";

  const std::vector<std::string> expected = {
      "A001: scratch-volumes, 998 free",
      "B001: nightly, 498 free",
      "B002: nightly, 2998 free",
  };
  return right && library.report() == expected ? 0 : 1;
}
