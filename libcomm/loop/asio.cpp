// Compiles Asio's own code once, for all the files that are built with BOOST_ASIO_SEPARATE_COMPILATION.
#include <boost/asio/impl/src.hpp>
