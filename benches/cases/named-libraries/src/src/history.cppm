module;

#include <boost/operators.hpp>

export module history;

import workspace;

export struct Stamp : boost::less_than_comparable<Stamp> {
  long ticks;
  bool operator<(const Stamp &other) const { return ticks < other.ticks; }
};

export int rewind_to(Stamp stamp, Workspace<double> spare = {});
