// How a job's state can change. Job asserts that each change is in this table, and a unit test checks that
// docs/design/states.md draws the same table. A job begins as QUEUED.
#pragma once

#include <array>

#include "libcomm/proto/status.pb.h"
#include "scwatch/core/state/transitions.hpp"

namespace sc {

inline constexpr auto kJobTransitions = std::to_array<Transition<pb::JobState>>({
    {pb::QUEUED, pb::RUNNING, "an attempt is placed"},
    {pb::QUEUED, pb::CANCELLED, "it is cancelled"},
    {pb::QUEUED, pb::FAILED, "it can never fit, or --after fails"},
    {pb::QUEUED, pb::DONE, "all tasks of an array have succeeded"},
    {pb::RUNNING, pb::PAUSED, "a node is lost, or a user asks"},
    {pb::RUNNING, pb::STOPPING, "a failure, a limit or a request"},
    {pb::RUNNING, pb::DONE, "all ranks have succeeded"},
    {pb::PAUSED, pb::RUNNING, "nothing holds it any more"},
    {pb::PAUSED, pb::STOPPING, "patience runs out, a failure or a request"},
    {pb::PAUSED, pb::DONE, "all ranks had succeeded"},
    {pb::STOPPING, pb::QUEUED, "the attempt is over, and it restarts"},
    {pb::STOPPING, pb::CANCELLED, "the attempt is over, after a cancel"},
    {pb::STOPPING, pb::FAILED, "the attempt is over, with no restart"},
});

}  // namespace sc
