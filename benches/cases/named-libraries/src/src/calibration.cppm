module;

#include <array>
#include <numeric>

export module calibration;

import workspace;

export inline float sensor_bias() {
  Workspace<float>();
  std::array readings{0.25f, -0.5f, 0.75f};
  return std::accumulate(readings.begin(), readings.end(), 0.0f) / readings.size();
}
