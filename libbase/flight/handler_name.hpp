// Names a callback after the function that made it, so that no caller has to.
#pragma once

#include <string>
#include <typeinfo>

namespace sc {

// "Channel::read" for a lambda written there, also inside a wrapper such as Lifetime::guard(), and for a
// template that has &Channel::read as an argument.
std::string handler_name(const std::type_info& callback);

}  // namespace sc
