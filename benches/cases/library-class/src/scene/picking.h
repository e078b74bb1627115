#ifndef SCENE_PICKING_H_
#define SCENE_PICKING_H_

#include "glm/geometric.hpp"
#include "scene/trail.h"

namespace scene {

inline bool touches(glm::vec3 cursor, glm::vec3 centre) {
  Trail<float>();
  return glm::distance(cursor, centre) < 1.0f;
}

}  // namespace scene

#endif  // SCENE_PICKING_H_
