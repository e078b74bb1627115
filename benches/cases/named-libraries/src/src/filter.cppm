module;

#include <Eigen/Core>

export module filter;

import workspace;

export class Filter : Eigen::Vector2d {
  Workspace<double> innovation_;

 public:
  explicit Filter(float bias);
  double speed() const { return norm(); }
};
