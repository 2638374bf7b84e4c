// Joins several lambdas into one visitor for std::visit.
#pragma once

namespace sc {

template <typename... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};

}  // namespace sc
