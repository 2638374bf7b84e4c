#include "scored/keeper/contain/image_fetch.hpp"

#include <sys/socket.h>

#include "libbase/os/process.hpp"
#include "libbase/text/units.hpp"
#include "scored/attempt/container_handover.hpp"

namespace sc {
namespace {

constexpr Duration kLookLimit = 5min;
// This is enough for 25 GB at 20 Mb/s. Docker says nothing while one large layer comes in, so silence is no
// sign.
constexpr Duration kPullLimit = 3h;

}  // namespace

ImageFetch::ImageFetch(std::string name, const pb::Launch& launch, Words environment, OnNote on_note)
    : steps_(std::move(name), launch.node()),
      environment_(std::move(environment)),
      on_note_(std::move(on_note)) {}

void ImageFetch::on_orders(const google::protobuf::RepeatedPtrField<pb::Image>& orders) {
  const auto order = std::ranges::find(orders, steps_.name(), &pb::Image::name);
  if (order != orders.end()) steps_.on_order(*order);
}

bool ImageFetch::step(const RankLauncher& launcher, bool may_run, TimePoint now) {
  clock_.set_running(may_run, now);
  if (now >= next_deadline()) {
    is_overdue_ = true;
    helper_.kill();
  }
  const auto task = may_run ? steps_.next_task() : std::nullopt;
  if (!task) return false;

  limit_ = clock_.elapsed(now) + (task->may_pull ? kPullLimit : kLookLimit);
  const auto started = start(launcher, *task);
  if (!started) steps_.on_done(fail(started.error()));
  return started.has_value();
}

Result<> ImageFetch::start(const RankLauncher& launcher, const ImageSteps::Task& task) {
  auto sockets = make_socket_pair(SOCK_STREAM);
  if (!sockets) return fail(sockets.error());
  link_ = std::move(sockets->ours);
  socket_ = MessageSocket(link_.get());
  found_.Clear();
  const Words argv{sibling_program(kDockerProgram), task.may_pull ? "fetch" : "find", task.reference,
                   std::to_string(kRankPmiFd)};
  return helper_.start(launcher, argv, environment_, std::move(sockets->theirs));
}

void ImageFetch::watch(PollSet& ready) {
  helper_.watch(ready);
  ready.add(link_.get(), POLLIN, [this] { receive(); });
}

void ImageFetch::receive() {
  constexpr int kReadsThatEmptyIt = 8;
  const auto on_message = [this](std::string_view bytes) {
    pb::FromDocker message;
    if (!parse_message(bytes, message)) return;
    if (message.has_note()) on_note_(message.note());
    if (message.has_image()) found_ = message.image();
  };
  if (link_ && !socket_.receive(on_message, kReadsThatEmptyIt)) link_.reset();
}

void ImageFetch::on_child_exit(pid_t pid, int wait_status) {
  if (pid != helper_.pid()) return;
  receive();
  link_.reset();
  const std::string how = helper_.on_exit(wait_status);
  if (how.empty()) return steps_.on_done(found_);
  steps_.on_done(fail("{}", is_overdue_ ? "Docker has taken too long; see to dockerd there" : cause_of(how)));
}

}  // namespace sc
