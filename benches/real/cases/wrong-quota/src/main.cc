// A file must be refused only when it does not fit, and a backup must always go back in.
#include "store.h"

int main() {
  using Names = std::vector<std::string>;
  const std::string diary = "It rained all day, so we mended the nets.";

  Store store;
  store.join("ines", Plan::trial);
  store.join("omar", Plan::paid);

  bool right = !store.save("ines", "shopping", "Flour, salt");
  right &= store.save("ines", "diary", diary) == 12;
  right &= !store.save("omar", "diary", diary);
  right &= store.erase("omar", "diary") == 41;
  right &= !store.erase("omar", "diary");

  const std::map<std::string, std::string> backup = {{"diary", diary}, {"tides", "High water is at six."}};
  for (const auto &[name, text] : backup) right &= !store.restore("ines", name, text);

  right &= store.list("ines") == Names{"diary", "shopping", "tides"};
  return right && store.list("omar").empty() ? 0 : 1;
}
