#ifndef SCENE_REPLAY_H_
#define SCENE_REPLAY_H_

#include "glm/vec3.hpp"
#include "scene/trail.h"

namespace scene {

bool replay(float speed, Trail<glm::vec3> detour = {});

}  // namespace scene

#endif  // SCENE_REPLAY_H_
