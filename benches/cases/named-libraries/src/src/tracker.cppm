export module tracker;

import filter;
import history;
import workspace;

export inline bool advance(Stamp now, Stamp deadline) {
  Workspace<double>();
  return now <= deadline;
}
