// Gives the scan of a job's program the type of its result, MpiKind.
#pragma once

#include "scored/core/start_round.hpp"
