#include "scored/copies/store_session.hpp"

#include <algorithm>

#include "libcomm/job/part_names.hpp"
#include "scored/attempt/copy_area.hpp"
#include "scored/attempt/job_account.hpp"
#include "scored/copies/old_copies.hpp"

namespace sc {

pb::StoreReply StoreSession::serve(const pb::StoreRequest& request) {
  pb::StoreReply reply;
  const auto done = open(request.key()).and_then([&] { return carry_out(request, reply); });
  if (done) return reply;
  // The requests that follow are on their way already, and must not complete a part with a gap.
  end();
  reply.set_failure(done.error().message);
  return reply;
}

void StoreSession::end() {
  if (store_) store_->abandon();
}

Result<> StoreSession::open(std::uint64_t key) {
  if (store_) return key == key_ ? Result<>() : fail("a connection serves only one job");
  const auto account = account_for_copies(user_);
  if (!account) return fail(account.error());
  const auto area = make_user_area(copy_dir_, node_, user_, *account);
  if (!area) return fail(area.error());
  if (const auto& other = *account) use_files_as(*other);
  user_area_ = *area;
  key_ = key;
  store_ = std::make_unique<PartStore>(job_folder_in(user_area_, key));
  return {};
}

Result<> StoreSession::carry_out(const pb::StoreRequest& request, pb::StoreReply& reply) {
  const pb::StoreRequest::Verb verb = request.verb();
  if (verb == pb::StoreRequest::PRUNE) {
    store_->prune(request.retention());
    return {};
  }
  if (verb == pb::StoreRequest::RELEASE || verb == pb::StoreRequest::DROP) {
    store_->release();
    if (verb == pb::StoreRequest::DROP)
      store_->drop_results({request.fetched().begin(), request.fetched().end()});
    remove_old_copies(user_area_, std::filesystem::file_time_type::clock::now());
    return {};
  }

  const auto is_id = [](const std::string& id) { return id.size() == kObjectIdBytes; };
  const bool takes_one = verb == pb::StoreRequest::GET || verb == pb::StoreRequest::PUT;
  if (!is_part_name(request.part()) || !std::ranges::all_of(request.objects(), is_id) ||
      (takes_one && request.objects_size() != 1))
    return fail("the request makes no sense");
  if (verb == pb::StoreRequest::BEGIN) return store_->begin(request.part());
  if (verb != pb::StoreRequest::GET) return write_draft(request, reply);
  auto encoded = store_->get(request.part(), request.objects(0));
  if (!encoded) return fail(encoded.error());
  reply.set_data(std::move(*encoded));
  return {};
}

Result<> StoreSession::write_draft(const pb::StoreRequest& request, pb::StoreReply& reply) {
  if (!store_->is_writing(request.part())) return fail("the copy was not begun, or has failed");
  if (request.verb() == pb::StoreRequest::PUT) return store_->add(request.objects(0), request.data());
  if (request.verb() == pb::StoreRequest::SEAL) return store_->seal();
  if (request.verb() != pb::StoreRequest::OFFER) return fail("scored does not know this request; upgrade it");
  for (const ObjectId& id : request.objects()) {
    if (!store_->add_known(id)) reply.add_missing(id);
  }
  return {};
}

}  // namespace sc
